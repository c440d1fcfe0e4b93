#include "cli/report_options.h"

#define FIELD(name) offsetof(struct table_request, name)

const struct option_spec table_request_options[] = {
    {'s', "sort", OPTION_STRING, FIELD(sort), "KEYS",
     "group by some of comm, pid, tid, cpu, dso, symbol, srcline, type, field"},
    {0, "children", OPTION_FLAG, FIELD(children), NULL,
     "count what a function calls as well (default with stacks)"},
    {0, "no-children", OPTION_FLAG, FIELD(no_children), NULL, "count only its own code"},
    {'n', "show-nr-samples", OPTION_FLAG, FIELD(shows_samples), NULL, "add a column of samples"},
    {0, "percent-limit", OPTION_PERCENT, FIELD(percent_limit), "PERCENT",
     "leave out entries and branches under this share"},
    {0},
};

int table_request_apply(const struct table_request *request, const char *default_sort,
                        const struct program *program, const struct input_options *input,
                        struct report_options *options, struct error *err)
{
    struct sort_order *order = &options->histogram.order;
    int status = sort_order_parse(request->sort ?: default_sort, order, err);

    if (status)
        return status;
    if ((sort_order_has(order, SORT_SRCLINE) || sort_order_has_data(order)) &&
        !program->debug_reader)
        return input_refuse_lines(program, input, "report --sort", request->sort, err);
    if (request->children && request->no_children)
        return error_usage(err, "--children and --no-children contradict each other");
    options->shows_samples = request->shows_samples;
    options->least_share = request->percent_limit / 100;
    options->least_graph_share = request->percent_limit > 0 ? options->least_share : 0.005;
    return 0;
}
