/* Spends its time in the C library's memcpy. */
#include <string.h>

static char source[16384], target[16384];

__attribute__((noipa)) static int copy_frame(size_t size)
{
    memcpy(target, source, size);
    return target[1];
}

int main(void)
{
    int sum = 0;

    for (int i = 0; i < 15000; i++)
        sum += copy_frame(sizeof(source));
    return sum;
}
