#include "feature/diff/change.h"

#include <math.h>

enum {
    SIMPSON_STEPS = 64,
    NEWTON_STEPS = 12
};

const char *const side_names[SIDE_COUNT] = {"old", "new"};

double change_difference(const struct change *change)
{
    return change->reason ? NAN : change->values[SIDE_NEW] - change->values[SIDE_OLD];
}

double change_fraction(const struct change *change, double amount)
{
    return amount == 0 ? 0 : amount / fabs(change->values[SIDE_OLD]);
}

enum significance change_significance(const struct change *change)
{
    if (change->reason || isnan(change->margin))
        return SIGNIFICANCE_UNKNOWN;
    return fabs(change_difference(change)) > change->margin ? SIGNIFICANCE_REAL
                                                            : SIGNIFICANCE_NOISE;
}

static double integrate_cosine_power(double power, double end)
{
    double step = end / SIMPSON_STEPS, sum = 1 + pow(cos(end), power);

    for (int i = 1; i < SIMPSON_STEPS; i++)
        sum += (i % 2 ? 4 : 2) * pow(cos(i * step), power);
    return sum * step / 3;
}

/*
 * The bound that Student's t stays within with CHANGE_CONFIDENCE. With t = sqrt(freedom) tan(angle)
 * its density is a power of the cosine. The integral is concave, so Newton's steps never overshoot.
 */
static double student_bound(double freedom)
{
    double whole = sqrt(M_PI) / 2 * exp(lgamma(freedom / 2) - lgamma((freedom + 1) / 2));
    double angle = 0;

    for (int i = 0; i < NEWTON_STEPS; i++)
        angle += (CHANGE_CONFIDENCE * whole - integrate_cosine_power(freedom - 1, angle)) /
                 pow(cos(angle), freedom - 1);
    return sqrt(freedom) * tan(angle);
}

/* The sums are of offsets from the first value, so that equal runs give a variance of exactly 0. */
struct runs runs_describe(const double *values, size_t count)
{
    double sum = 0, squares = 0;

    for (size_t i = 0; i < count; i++) {
        double offset = values[i] - values[0];

        sum += offset;
        squares += offset * offset;
    }
    return (struct runs){
        count, count < 2 ? 0 : fmax(squares - sum * sum / (double)count, 0) / (double)(count - 1)};
}

double runs_margin(struct runs left, struct runs right)
{
    struct runs more = left.count < right.count ? right : left;
    struct runs fewer = left.count < right.count ? left : right;
    double more_count = (double)more.count, fewer_count = (double)fewer.count;

    if (more.count < 2)
        return NAN;
    if (fewer.count < 2)
        return student_bound(more_count - 1) * sqrt(more.variance * (1 + 1 / more_count));

    double more_part = more.variance / more_count;
    double variance = more_part + fewer.variance / fewer_count;

    if (variance == 0)
        return 0;

    double share = more_part / variance;
    double freedom =
        1 / (share * share / (more_count - 1) + (1 - share) * (1 - share) / (fewer_count - 1));

    return student_bound(freedom) * sqrt(variance);
}
