#include "feature/doctor/doctor_view.h"

#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/io/colour.h"
#include "base/io/json.h"
#include "base/text.h"
#include "kernel/sysfs.h"
#include "version.h"
#include "view/next_command.h"

enum {
    SCHEMA = 1,
    TITLE_COLUMN = 6,
    TITLE_WIDTH = 20
};

static const struct {
    const char *name;
    enum colour colour;
} statuses[CHECK_STATUS_COUNT] = {
    {"pass", COLOUR_GOOD}, {"warn", COLOUR_WARNING}, {"fail", COLOUR_BAD}, {"skip", COLOUR_DIM}};

static void print_result(const struct check_result *result, FILE *out)
{
    AUTO_FREE char *title = string_copy(result->id);

    for (char *next = title; (next = strchr(next, '_'));)
        *next = ' ';
    fprintf(out, "%s%-*s%s%-*s", colour_code(out, statuses[result->status].colour), TITLE_COLUMN,
            statuses[result->status].name, colour_code(out, COLOUR_PLAIN), TITLE_WIDTH, title);
    text_print_wrapped(out, result->detail, TITLE_COLUMN + TITLE_WIDTH);
}

static void print_remedy(const struct check_result *result, FILE *out)
{
    fprintf(out, "%*s-> ", TITLE_COLUMN, "");
    text_print_wrapped(out, result->remedy, TITLE_COLUMN + 3);
    if (result->command)
        fprintf(out, "%*s%s%s%s\n", TITLE_COLUMN + 5, "", colour_code(out, COLOUR_BOLD),
                result->command, colour_code(out, COLOUR_PLAIN));
}

/* Prints the results of one cluster, or the kernel's if `cluster` is NULL. */
static void print_results(const struct doctor *doctor, const struct cluster *cluster, FILE *out)
{
    fprintf(out, "\n%s", colour_code(out, COLOUR_BOLD));
    if (cluster)
        fprintf(out, "CPU%s %s: %s", cpu_list_count(&cluster->cpus) > 1 ? "s" : "",
                cluster->cpus_text, cluster->core.name);
    else
        fputs("Kernel", out);
    fprintf(out, "%s\n", colour_code(out, COLOUR_PLAIN));
    vec_each (result, &doctor->results) {
        if (result->cluster != cluster)
            continue;
        print_result(result, out);
        if (result->remedy)
            print_remedy(result, out);
    }
}

static void print_board(const struct topology *topology, FILE *out)
{
    struct utsname system = {0};

    uname(&system);
    text_print_line(out, "%s, Linux %s on %s, as %s",
                    topology->model[0] ? topology->model : "An unnamed board", system.release,
                    system.machine, geteuid() ? "an ordinary user" : "root");
}

void doctor_print_text(const struct doctor *doctor, FILE *out)
{
    print_board(&doctor->topology, out);
    print_results(doctor, NULL, out);
    topology_each (cluster, &doctor->topology)
        print_results(doctor, cluster, out);
    fprintf(out, "\n%zu passed, %zu limited, %zu failed, %zu not tried.\n",
            doctor_count(doctor, CHECK_PASS), doctor_count(doctor, CHECK_WARN),
            doctor_count(doctor, CHECK_FAIL), doctor_count(doctor, CHECK_SKIP));
    if (doctor_count(doctor, CHECK_FAIL))
        next_command_print_measurement(
            out, "For a bug report, attach the output of: ", "perch doctor --format json");
    else
        next_command_print_measurement(out, "Next: ", "perch stat -- COMMAND");
}

static void print_system(struct json *json)
{
    static const char *const settings[] = {
        "perf_event_paranoid",  "perf_event_mlock_kb", "perf_event_max_sample_rate",
        "perf_event_max_stack", "kptr_restrict",       "nmi_watchdog",
    };
    struct utsname system = {0};
    struct rlimit locked = {0};

    uname(&system);
    getrlimit(RLIMIT_MEMLOCK, &locked);
    json_object(json, "perch");
    json_string(json, "version", PERCH_VERSION);
    json_string(json, "commit", PERCH_COMMIT);
    json_string(json, "arch", arch_native()->name);
    json_end(json);
    json_object(json, "system");
    json_string(json, "kernel", system.release);
    json_string(json, "kernel_build", system.version);
    json_string(json, "arch", arch_running_kernel()->name);
    json_u64(json, "page_size", SYSTEM_PAGE_SIZE);
    json_u64(json, "uid", geteuid());
    json_known_u64(json, "locked_memory_limit", locked.rlim_cur != RLIM_INFINITY, locked.rlim_cur);
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        int64_t value = 0;
        bool is_known = sysfs_read_i64("", &value, "/proc/sys/kernel/%s", settings[i]);

        json_known_i64(json, settings[i], is_known, value);
    }
    json_end(json);
}

static void print_topology(struct json *json, const struct topology *topology)
{
    AUTO_FREE_WITH(arena_free) struct arena arena = {0};
    AUTO_FREE string_vec pmus = {0};

    json_object(json, "board");
    json_string(json, "id", topology->board.id);
    json_string(json, "model", topology->model);
    json_array(json, "clusters");
    topology_each (cluster, topology) {
        json_object(json, NULL);
        json_string(json, "cpus", cluster->cpus_text);
        json_string(json, "core", cluster->core.name);
        json_string(json, "identity", cluster->identity);
        json_string(json, "pmu", cluster->pmu_name);
        json_end(json);
    }
    json_end(json);
    sysfs_list(topology->root, &arena, &pmus, PMU_DIRECTORY);
    json_strings(json, "pmus", &pmus);
    json_end(json);
}

void doctor_print_json(const struct doctor *doctor, FILE *out)
{
    struct json json;

    json_begin_document(&json, out, SCHEMA);
    print_system(&json);
    print_topology(&json, &doctor->topology);
    json_array(&json, "checks");
    vec_each (result, &doctor->results) {
        json_object(&json, NULL);
        json_string(&json, "id", result->id);
        json_string(&json, "cpus", result->cluster ? result->cluster->cpus_text : NULL);
        json_string(&json, "status", statuses[result->status].name);
        json_string(&json, "detail", result->detail);
        json_string(&json, "remedy", result->remedy);
        json_string(&json, "command", result->command);
        json_end(&json);
    }
    json_end(&json);
    json_end(&json);
}
