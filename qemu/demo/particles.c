/*
 * usage: particles aos|soa|both
 * Adds up the mass of many particles, kept as an array of structures or as a structure of arrays.
 * The two loops do the same work, but the first fetches a whole cache line for every mass.
 */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum {
    PARTICLES = 65536,
    PASSES = 100
};

struct particle {
    float position[3], velocity[3], force[3], colour[4];
    float mass, charge, age;
};

struct particle_arrays {
    float position[3][PARTICLES], velocity[3][PARTICLES], force[3][PARTICLES], colour[4][PARTICLES];
    float mass[PARTICLES], charge[PARTICLES], age[PARTICLES];
};

__attribute__((noipa)) static float total_mass_aos(const struct particle *particles)
{
    float total = 0;

    for (int i = 0; i < PARTICLES; i++)
        total += particles[i].mass;
    return total;
}

__attribute__((noipa)) static float total_mass_soa(const struct particle_arrays *particles)
{
    float total = 0;

    for (int i = 0; i < PARTICLES; i++)
        total += particles->mass[i];
    return total;
}

static void run_aos(void)
{
    static struct particle particles[PARTICLES];
    float total = 0;

    for (int i = 0; i < PARTICLES; i++)
        particles[i].mass = 1;
    for (int pass = 0; pass < PASSES; pass++)
        total = total_mass_aos(particles);
    printf("array of structures: total mass %.0f\n", total);
}

static void run_soa(void)
{
    static struct particle_arrays particles;
    float total = 0;

    for (int i = 0; i < PARTICLES; i++)
        particles.mass[i] = 1;
    for (int pass = 0; pass < PASSES; pass++)
        total = total_mass_soa(&particles);
    printf("structure of arrays: total mass %.0f\n", total);
}

int main(int argc, char **argv)
{
    const char *layout = argc == 2 ? argv[1] : "";
    bool both = strcmp(layout, "both") == 0;
    bool aos = both || strcmp(layout, "aos") == 0;
    bool soa = both || strcmp(layout, "soa") == 0;

    if (!aos && !soa) {
        fputs("usage: particles aos|soa|both\n", stderr);
        return 2;
    }
    if (aos)
        run_aos();
    if (soa)
        run_soa();
    return 0;
}
