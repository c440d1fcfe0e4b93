#include "feature/doctor/doctor.h"

void doctor_report(struct doctor *doctor, enum check_status status, const char *format, ...)
{
    vec_push(&doctor->results,
             (struct check_result){.id = doctor->id,
                                   .cluster = doctor->cluster,
                                   .status = status,
                                   .detail = ARENA_FORMAT_ARGUMENTS(&doctor->arena, format)});
}

void doctor_remedy(struct doctor *doctor, const char *format, ...)
{
    vec_last(&doctor->results)->remedy = ARENA_FORMAT_ARGUMENTS(&doctor->arena, format);
}

void doctor_command(struct doctor *doctor, const char *format, ...)
{
    vec_last(&doctor->results)->command = ARENA_FORMAT_ARGUMENTS(&doctor->arena, format);
}

void doctor_report_error(struct doctor *doctor, enum check_status status, const struct error *err)
{
    doctor_report(doctor, status, "%s", err->cause);
    if (err->remedy[0])
        doctor_remedy(doctor, "%s", err->remedy);
}

void doctor_free(struct doctor *doctor)
{
    topology_free(&doctor->topology);
    vec_free(&doctor->results);
    arena_free(&doctor->arena);
}

size_t doctor_count(const struct doctor *doctor, enum check_status status)
{
    return (size_t)vec_sum(result, &doctor->results, result->status == status);
}
