#include "view/tracepoint/trace_printf.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"

enum {
    WIDEST = 4096,
    LONGEST_LINE = 64 * KIB,
    ABSENT = -1,
};

struct conversion {
    bool pads_right, pads_zeros, has_prefix;
    char sign; /* what a positive number starts with, or 0 */
    int width, precision;
    unsigned size;
};

static struct trace_value next_argument(struct trace_print *print)
{
    return trace_expression_take(&print->arguments, &print->replay->record, print->arena);
}

static int read_count(struct trace_print *print, const char **next)
{
    char *end = (char *)*next + 1;
    long count = **next == '*'                    ? (int32_t)next_argument(print).number
                 : isdigit((unsigned char)**next) ? strtol(*next, &end, 10)
                                                  : (end--, ABSENT);

    *next = end;
    return (int)MIN(MAX(count, ABSENT), WIDEST);
}

static struct conversion read_conversion(struct trace_print *print, const char **next)
{
    struct conversion conversion = {.precision = ABSENT, .size = 4};

    for (; **next && strchr("-0#+ ", **next); ++*next) {
        conversion.pads_right |= **next == '-';
        conversion.pads_zeros |= **next == '0';
        conversion.has_prefix |= **next == '#';
        conversion.sign = strchr("+ ", **next) ? **next : conversion.sign;
    }
    conversion.width = read_count(print, next);
    if (**next == '.') {
        ++*next;
        conversion.precision = read_count(print, next);
    }
    for (unsigned count = 0; **next && strchr("hlLzZt", **next); ++*next, count++) {
        if (**next == 'h')
            conversion.size = count ? 1 : 2;
        else
            conversion.size = count || **next == 'L' ? 8 : print->word_size;
    }
    return conversion;
}

static void put_number(const struct conversion *conversion, char letter, uint64_t number,
                       struct buffer *text)
{
    bool is_signed = letter == 'd' || letter == 'i';
    size_t start = text->size;

    number = trace_number(number, conversion->size, is_signed).number;
    if (is_signed && (int64_t)number < 0) {
        buffer_put_text(text, "-");
        number = -number;
    } else if (is_signed && conversion->sign) {
        buffer_put(text, &conversion->sign, 1);
    }
    if (conversion->has_prefix && tolower(letter) == 'x')
        buffer_print(text, "0%c", letter);
    if (conversion->has_prefix && letter == 'o' && number)
        buffer_put_text(text, "0");

    int room = conversion->pads_zeros && !conversion->pads_right ? conversion->width : 0;

    buffer_print(text,
                 letter == 'x'   ? "%.*" PRIx64
                 : letter == 'X' ? "%.*" PRIX64
                 : letter == 'o' ? "%.*" PRIo64
                                 : "%.*" PRIu64,
                 MAX(1, MAX(conversion->precision, room - (int)(text->size - start))), number);
}

static void put_string(const struct trace_print *print, struct trace_value value, int precision,
                       struct buffer *text)
{
    if (value.kind == VALUE_NUMBER) {
        const char *string =
            value.number ? trace_format_constant(print->format, value.number) : "(null)";

        if (!string) {
            buffer_print(text, "%#" PRIx64, value.number);
            return;
        }
        value = trace_bytes(string, strlen(string));
    }
    buffer_put(text, value.bytes,
               strnlen((const char *)value.bytes, (size_t)MIN(value.number, (unsigned)precision)));
}

static void put_function(struct replay *replay, uint64_t address, bool shows_offset,
                         struct buffer *text)
{
    struct location place = machine_locate(&replay->machine, replay->thread, address, true);
    struct symbol symbol = {0};

    if (place.module->kind != MODULE_UNKNOWN)
        symbol = symbolizer_find(replay->symbolizer, place.module, place.offset);
    if (!symbol.raw_name)
        buffer_print(text, "0x%" PRIx64, address);
    else if (shows_offset)
        buffer_print(text, "%s+0x%" PRIx64 "/0x%" PRIx64, symbol.name, place.offset - symbol.start,
                     symbol.size);
    else
        buffer_put_text(text, symbol.name);
}

/* Each x of the pattern takes a byte; each d takes one and gives it in decimal. */
static bool put_pattern(const char *pattern, struct trace_value value, struct buffer *text)
{
    for (size_t taken = 0; *pattern; pattern++) {
        if (*pattern != 'x' && *pattern != 'd')
            buffer_put(text, pattern, 1);
        else if (taken < value.number)
            buffer_print(text, *pattern == 'x' ? "%02x" : "%u", value.bytes[taken++]);
        else
            return false;
    }
    return true;
}

static bool put_ip_address(struct trace_value value, bool is_v6, bool is_compressed,
                           struct buffer *text)
{
    char address[INET6_ADDRSTRLEN];

    if (!is_v6 || !is_compressed)
        return put_pattern(is_v6 ? "xx:xx:xx:xx:xx:xx:xx:xx" : "d.d.d.d", value, text);
    if (value.number < sizeof(struct in6_addr))
        return false;
    buffer_put_text(text, inet_ntop(AF_INET6, value.bytes, address, sizeof(address)));
    return true;
}

static bool put_socket_address(struct trace_value value, const char *flags, struct buffer *text)
{
    struct cursor bytes = cursor_over(value.bytes, (size_t)value.number);
    unsigned family = cursor_u16(&bytes), port = ntohs(cursor_u16(&bytes));
    bool is_v6 = family == AF_INET6, has_port = strchr(flags, 'p');

    if (family != AF_INET && !is_v6) {
        buffer_put_text(text, "(einval)");
        return true;
    }
    cursor_take(&bytes, is_v6 ? 4 : 0); /* the flow label */
    buffer_put_text(text, is_v6 && has_port ? "[" : "");
    if (!put_ip_address(trace_bytes(bytes.next, bytes.left), is_v6, strchr(flags, 'c'), text))
        return false;
    if (has_port)
        buffer_print(text, "%s:%u", is_v6 ? "]" : "", port);
    return true;
}

static bool put_pointee(struct conversion *conversion, const char *kind, struct trace_value value,
                        struct buffer *text)
{
    if (text_starts_with(kind, "IS"))
        return put_socket_address(value, kind, text);
    if (!strcmp(kind, "I4") || text_starts_with(kind, "I6"))
        return put_ip_address(value, kind[1] == '6', strchr(kind, 'c'), text);
    if (!strcmp(kind, "M") || !strcmp(kind, "m"))
        return put_pattern(*kind == 'M' ? "x:x:x:x:x:x" : "xxxxxx", value, text);
    if (!strcmp(kind, "U") || !strcmp(kind, "Ub"))
        return put_pattern("xxxx-xx-xx-xx-xxxxxx", value, text);
    if (*kind != 'h')
        return false;

    const char *separator = kind[1] == 'C' ? ":" : kind[1] == 'D' ? "-" : kind[1] == 'N' ? "" : " ";
    size_t count = conversion->width == ABSENT ? 1 : (size_t)MIN(conversion->width, 64);

    for (size_t i = 0; i < MIN(count, value.number); i++)
        buffer_print(text, "%s%02x", i ? separator : "", value.bytes[i]);
    conversion->width = ABSENT;
    return true;
}

static bool put_pointer(const struct trace_print *print, struct conversion *conversion,
                        const char *kind, struct trace_value value, struct buffer *text)
{
    if (value.kind == VALUE_BYTES)
        return put_pointee(conversion, kind, value, text);

    uint64_t address = trace_number(value.number, print->word_size, false).number;

    if (*kind && strchr("sSfFB", *kind))
        put_function(print->replay, address, isupper((unsigned char)*kind), text);
    else
        buffer_print(text, "%0*" PRIx64,
                     conversion->width == ABSENT ? 2 * (int)print->word_size : 1, address);
    return true;
}

static void pad(const struct conversion *conversion, size_t start, struct buffer *text)
{
    size_t length = text->size - start;
    size_t missing = (size_t)MAX(conversion->width, (int)length) - length;

    if (!missing)
        return;
    buffer_extend(text, missing);
    if (!conversion->pads_right)
        memmove(text->bytes + start + missing, text->bytes + start, length);
    memset(text->bytes + start + (conversion->pads_right ? length : 0), ' ', missing);
}

static bool convert(struct trace_print *print, const char **next, struct buffer *text)
{
    struct conversion conversion = read_conversion(print, next);
    struct trace_value value = next_argument(print);
    const char letter = **next, *kind = *next + 1;
    size_t start = text->size;

    if (!letter || value.kind == VALUE_FAULT || start > LONGEST_LINE)
        return false;
    for (++*next; letter == 'p' && isalnum((unsigned char)**next);)
        ++*next;
    if (value.kind == VALUE_UNKNOWN) {
        buffer_put_text(text, "?");
    } else if (letter == 's') {
        put_string(print, value, conversion.precision, text);
    } else if (letter == 'p') {
        kind = arena_copy(print->arena, kind, (size_t)(*next - kind));
        if (!put_pointer(print, &conversion, kind, value, text))
            return false;
    } else if (value.kind != VALUE_NUMBER || !strchr("cdiuxXo", letter)) {
        return false;
    } else if (letter == 'c') {
        buffer_print(text, "%c", (char)value.number ?: ' ');
    } else {
        put_number(&conversion, letter, value.number, text);
    }
    pad(&conversion, start, text);
    return true;
}

bool trace_printf(struct trace_print print, const char *format_string, struct buffer *text)
{
    for (const char *next = format_string; *next;) {
        size_t plain = strcspn(next, "%");

        buffer_put(text, next, plain);
        next += plain;
        if (*next && *++next == '%')
            buffer_put(text, next++, 1);
        else if (next[-1] == '%' && !convert(&print, &next, text))
            return false;
    }
    return true;
}
