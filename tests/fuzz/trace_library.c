/* What the fuzzers need in order to get past libtraceevent's own faults at a useful speed. */
#include "base/intern.h"
#include "base/trial.h"

const char *__lsan_default_suppressions(void);
bool __real_trial_survives(void (*work)(const char *text), const char *text);
bool __wrap_trial_survives(void (*work)(const char *text), const char *text);

/* It leaks a token or two of a format that it refuses. */
const char *__lsan_default_suppressions(void)
{
    return "leak:tep_parse_format";
}

/* A fork is slow under the sanitizers, and most inputs have the formats of an earlier one. */
bool __wrap_trial_survives(void (*work)(const char *text), const char *text)
{
    static struct intern texts;
    static VEC(bool) verdicts;
    uint32_t id = intern_string(&texts, text);

    if (id == verdicts.count)
        vec_push(&verdicts, __real_trial_survives(work, text));
    return verdicts.items[id];
}
