#include "feature/trace/syscall_listing.h"

#include <inttypes.h>

#include "arch/system_calls.h"
#include "base/text.h"
#include "view/phrases.h"

enum {
    DIGIT_LIMIT = 32,
    SHORT_NAME_SIZE = 64,
    WRITTEN_SIZE = 16 * 1024,
};

void syscall_stack_print(struct stack_table *stacks, uint32_t stack, uint64_t depth_limit,
                         FILE *out)
{
    AUTO_FREE frame_vec frames = {0};

    stack_table_expand(stacks, stack, &frames);
    for (size_t i = 0; i < frames.count && i < depth_limit; i++) {
        fprintf(out, "%s%s", i ? " <- " : "", stack_frame_label(stacks, &frames.items[i]));
        print_source_line(" (", &frames.items[i], ")", out);
    }
    fputc('\n', out);
}

struct number_text syscall_error_text(uint32_t code)
{
    return format_short(system_error_name(code) ?: "errno %u", code);
}

/* With printf, a line would cost three times what tracing its call does. */
static inline void put_number(struct buffer *text, uint64_t value, size_t width)
{
    char digits[2 * DIGIT_LIMIT], *end = digits + DIGIT_LIMIT, *start = end;

    __builtin_memset(end - width, ' ', width);
    do
        *--start = (char)('0' + value % 10);
    while (value /= 10);
    start = MIN(start, end - width);

    /* A copy of a fixed size needs no call. */
    __builtin_memcpy(buffer_extend(text, DIGIT_LIMIT), start, DIGIT_LIMIT);
    text->size -= DIGIT_LIMIT - (size_t)(end - start);
}

static inline void put_milliseconds(struct buffer *text, uint64_t nanoseconds, size_t width)
{
    unsigned micros = (unsigned)(nanoseconds % NS_PER_MS / NS_PER_US);

    put_number(text, nanoseconds / NS_PER_MS, width - strlen(".000"));
    __builtin_memcpy(buffer_extend(text, 4),
                     (char[]){'.', (char)('0' + micros / 100), (char)('0' + micros / 10 % 10),
                              (char)('0' + micros % 10)},
                     4);
}

static inline void put_signed(struct buffer *text, int64_t value)
{
    if (value < 0)
        buffer_print(text, "%" PRId64, value);
    else
        put_number(text, (uint64_t)value, 0);
}

/* Most names are short, and plain ASCII. */
static void put_enclosed(struct buffer *text, char before, const char *name, char after)
{
    char *start = buffer_extend(text, SHORT_NAME_SIZE), *next = start;

    for (*next++ = before; next < start + SHORT_NAME_SIZE && *name >= ' ' && *name <= '~';)
        *next++ = *name++;
    text->size -= (size_t)(start + SHORT_NAME_SIZE - next);
    if (*name)
        text_append(text, name);
    *(char *)buffer_extend(text, 1) = after;
}

static void put_file(struct syscall_listing *listing, uint32_t file)
{
    if (file)
        put_enclosed(&listing->unwritten, '<',
                     file_list_name_of(&listing->reader->files, file) ?: "?", '>');
}

static void put_argument(struct syscall_listing *listing, const struct syscall *call, char argument,
                         uint64_t value)
{
    struct buffer *text = &listing->unwritten;

    switch (argument) {
    case ARGUMENT_PATH:
    case ARGUMENT_SOCKET_ADDRESS:
        if (call->text)
            put_enclosed(text, '"', call->text, '"');
        else
            buffer_put_literal(text, "?");
        break;
    case ARGUMENT_FD:
    case ARGUMENT_SOURCE_FD:
    case ARGUMENT_FOLDER_FD:
        if ((int)value == AT_FDCWD) {
            buffer_put_literal(text, "CWD");
            break;
        }
        put_signed(text, (int)value);
        put_file(listing, argument == ARGUMENT_FD ? call->file : call->source_file);
        break;
    case ARGUMENT_NUMBER:
    case ARGUMENT_TIMEOUT:
        put_signed(text, (int)value);
        break;
    case ARGUMENT_COUNT:
        put_number(text, value, 0);
        break;
    case ARGUMENT_FLAGS:
    case ARGUMENT_COMMAND:
    case ARGUMENT_ADDRESS:
        buffer_print(text, "%#" PRIx64, value);
        break;
    default:
        buffer_put_literal(text, "_");
    }
}

static void put_result(struct syscall_listing *listing, const struct syscall *call)
{
    struct buffer *text = &listing->unwritten;
    char role = call->kind->role;

    if (call->is_unsound)
        buffer_put_literal(text, "? (events were lost)");
    else if (call->is_unfinished || role == ROLE_SIGRETURN)
        buffer_put_literal(text, "?");
    else if (syscall_has_failed(call))
        buffer_print(text, "-1 %s", syscall_error_text((uint32_t)-call->result).text);
    else if (role == ROLE_MAP || (role == ROLE_PLAIN && strcmp(call->kind->name, "brk") == 0))
        buffer_print(text, "%#" PRIx64, call->result);
    else
        put_signed(text, call->result);
    if (!call->is_unsound && (role == ROLE_OPEN || role == ROLE_CREATE || role == ROLE_SOCKET))
        put_file(listing, call->file);
}

/* All that follows the times. */
static void put_call(struct syscall_listing *listing, const struct syscall *call)
{
    const char *arguments = call->is_unsound ? "" : call->kind->arguments;
    struct buffer *text = &listing->unwritten;

    put_enclosed(text, ' ', call->comm, '/');
    put_signed(text, call->tid);
    put_enclosed(text, ' ', call->kind->name, '(');
    if (!*arguments)
        buffer_put_literal(text, "...");
    for (size_t i = 0; arguments[i]; i++) {
        if (i)
            buffer_put_literal(text, ", ");
        put_argument(listing, call, arguments[i], call->arguments[i]);
    }
    buffer_put_literal(text, ") = ");
    put_result(listing, call);
    buffer_put_literal(text, "\n");
}

void syscall_listing_flush(struct syscall_listing *listing)
{
    if (listing->unwritten.size)
        fwrite(listing->unwritten.bytes, 1, listing->unwritten.size, listing->out);
    listing->unwritten.size = 0;
}

void syscall_listing_take(void *context, const struct syscall *call)
{
    struct syscall_listing *listing = context;
    struct buffer *text = &listing->unwritten;
    uint64_t origin = listing->shows_timestamps ? 0 : listing->reader->time.start;

    put_milliseconds(text, call->time.start - origin, 10);
    buffer_put_literal(text, " (");
    if (call->is_unsound)
        buffer_put_literal(text, "      ?");
    else
        put_milliseconds(text, syscall_duration(call), 7);
    buffer_put_literal(text, " ms):");
    put_call(listing, call);
    if (text->size >= WRITTEN_SIZE || call->stack != NO_STACK)
        syscall_listing_flush(listing);
    if (call->stack == NO_STACK)
        return;
    fprintf(listing->out, "%25s", "");
    syscall_stack_print(listing->stacks, call->stack, listing->depth_limit, listing->out);
}
