/* Without a C library, whose functions have several names: every tool names this alike. */
#include <asm/unistd.h>

static volatile unsigned counter;

static void inner(void)
{
    for (unsigned i = 0; i < 1000; i++)
        counter = i;
}

static void outer(void)
{
    for (unsigned i = 0; i < 60000; i++) {
        inner();
        for (unsigned j = 0; j < 300; j++)
            counter = j;
    }
}

#define TEXT_OF(number) #number
#define TEXT(macro) TEXT_OF(macro)

/* The entry point has no return address, and its table says so. */
#ifdef __x86_64__
#define START                                                         \
    ".cfi_undefined rip; xor %ebp, %ebp; call outer; xor %edi, %edi;" \
    "mov $" TEXT(__NR_exit) ", %eax; syscall"
#else
#define START \
    ".cfi_undefined x30; mov x29, 0; bl outer; mov x0, 0; mov x8, " TEXT(__NR_exit) "; svc 0"
#endif

void (*const kept)(void) = outer;

__asm__(".text\n.globl _start\n.type _start, %function\n_start: .cfi_startproc\n" START
        "\n.cfi_endproc\n.size _start, . - _start");
