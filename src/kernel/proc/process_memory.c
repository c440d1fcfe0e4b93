#include "kernel/proc/process_memory.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/io/file.h"
#include "base/number.h"

/* Unlike process_vm_readv, this lets a 32-bit perch read a 64-bit process. */
size_t process_memory_read(int tid, uint64_t address, void *bytes, size_t size)
{
    AUTO_CLOSE int fd = open(format_short("/proc/%d/mem", tid).text, O_RDONLY | O_CLOEXEC);
    ssize_t count = fd < 0 ? 0 : pread(fd, bytes, size, (off_t)address);

    return count < 0 ? 0 : (size_t)count;
}
