#include "symbols/running_kernel.h"

#include <elf.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/io/file.h"
#include "base/text.h"
#include "symbols/kallsyms.h"

static struct build_id find_build_id(struct cursor notes)
{
    while (notes.left) {
        uint32_t name_size = cursor_u32(&notes), size = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        const char *name = cursor_take(&notes, ALIGN_UP((uint64_t)name_size, 4));
        const void *bytes = cursor_take(&notes, ALIGN_UP((uint64_t)size, 4));

        if (!notes.overrun && type == NT_GNU_BUILD_ID && name_size == sizeof(ELF_NOTE_GNU) &&
            memcmp(name, ELF_NOTE_GNU, name_size) == 0)
            return build_id_from(bytes, size);
    }
    return (struct build_id){0};
}

struct build_id running_kernel_build_id(const char *module_name)
{
    AUTO_FREE char *path =
        module_name ? string_format("/sys/module/%s/notes/.note.gnu.build-id", module_name)
                    : string_copy("/sys/kernel/notes");
    AUTO_FREE struct buffer notes = {0};
    struct error ignored;

    if (file_read(path, 64 * KIB, &notes, &ignored) != 0)
        return (struct build_id){0};
    return find_build_id(cursor_over(notes.bytes, notes.size));
}

static int explain_no_kallsyms(int code, struct error *err)
{
    if (code == ENOENT && access("/proc/self", F_OK) == 0) {
        error_set(err, code, "this kernel keeps no names of its functions");
        return error_remedy(err, "Build it with CONFIG_KALLSYMS=y, or give perch-host its "
                                 "System.map with --kallsyms.");
    }
    error_os(err, code, "read " KALLSYMS_PATH);
    return error_remedy(err, "Mount /proc, or ask for access to that file.");
}

int running_kernel_anchor(const char **symbol, uint64_t *address, struct error *err)
{
    AUTO_FCLOSE FILE *in = fopen(KALLSYMS_PATH, "re");
    struct kallsyms_line line;
    char text[1024];

    *symbol = NULL;
    *address = 0;
    if (!in)
        return explain_no_kallsyms(errno, err);
    while (!*symbol && fgets(text, sizeof(text), in)) {
        if (kallsyms_parse_line(text, &line) &&
            (strcmp(line.name, "_text") == 0 || strcmp(line.name, "_stext") == 0)) {
            *symbol = line.name[1] == 's' ? "_stext" : "_text";
            *address = line.address;
        }
    }
    if (!*symbol)
        return error_set(err, ENOENT, KALLSYMS_PATH " does not say where the kernel starts");
    return *address ? 0 : kallsyms_error_hidden(err);
}

static bool fact_is(const struct capture *capture, const char *key, const char *value)
{
    const char *fact = capture_fact(capture, key);

    return fact && strcmp(fact, value) == 0;
}

bool running_kernel_recorded(const struct capture *capture)
{
    AUTO_FREE struct buffer boot_id = {0};
    struct utsname system;
    struct error ignored;

    if (!capture_fact(capture, FACT_BOOT_ID))
        return uname(&system) == 0 && fact_is(capture, FACT_HOSTNAME, system.nodename) &&
               fact_is(capture, FACT_KERNEL, system.release);
    return file_read("/proc/sys/kernel/random/boot_id", KIB, &boot_id, &ignored) == 0 &&
           fact_is(capture, FACT_BOOT_ID, text_trim(buffer_text(&boot_id)));
}

struct cursor running_kernel_vdso(void)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes it as a number
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

    return cursor_over(
        header, header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0);
}
