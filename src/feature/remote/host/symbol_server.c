#include "feature/remote/host/symbol_server.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/io/file.h"
#include "symbols/files/workstation_symbols.h"

int symbol_server_open(struct symbol_server *server, const struct symbol_sources *sources,
                       bool is_allowed, struct error *err)
{
    *server = (struct symbol_server){.is_allowed = is_allowed};
    return file_search_init(&server->search, sources, &server->capture, err);
}

void symbol_server_close(struct symbol_server *server)
{
    file_search_free(&server->search);
    capture_free(&server->capture);
    buffer_free(&server->request);
}

/* Sections keep their numbers and addresses, since the symbols refer to those. */
static bool copy_section(Elf *copy, struct elf_section section)
{
    unsigned type = section.header.sh_type;
    bool is_kept = type == SHT_SYMTAB || type == SHT_NOTE ||
                   (type == SHT_STRTAB && !(section.header.sh_flags & SHF_ALLOC));
    Elf_Scn *handle = elf_newscn(copy);
    Elf_Data *data = handle ? elf_newdata(handle) : NULL;

    if (!data)
        return false;
    data->d_size = (size_t)section.header.sh_size;
    data->d_buf = is_kept ? (void *)section.bytes : NULL;
    section.header.sh_type = data->d_buf ? type : SHT_NOBITS;
    section.header.sh_flags &= ~(uint64_t)(SHF_COMPRESSED | SHF_GROUP);
    return gelf_update_shdr(handle, &section.header);
}

/* A debug file without DWARF: a board has little memory, and needs only the functions. */
static bool write_symbols_only(const struct elf_image *image, int fd)
{
    Elf *copy = elf_begin(fd, ELF_C_WRITE, NULL);
    GElf_Ehdr header;
    GElf_Phdr segment;
    bool is_whole = gelf_getehdr(image->elf, &header) &&
                    gelf_newehdr(copy, gelf_getclass(image->elf)) &&
                    gelf_update_ehdr(copy, &header) && gelf_newphdr(copy, header.e_phnum);

    for (int i = 0; is_whole && i < header.e_phnum; i++)
        is_whole = gelf_getphdr(image->elf, i, &segment) && gelf_update_phdr(copy, i, &segment);
    for (struct elf_section section = {0}; is_whole && elf_image_next_section(image, &section);)
        is_whole = copy_section(copy, section);
    if (is_whole) {
        elf_flagelf(copy, ELF_C_SET, ELF_F_PERMISSIVE);
        is_whole = elf_update(copy, ELF_C_WRITE) > 0;
    }
    elf_end(copy);
    return is_whole;
}

/* The board gets only the symbols of a file whose build-id or code it already has. */
static void find_answer(struct symbol_server *server, struct symbol_request *request,
                        struct buffer *answer)
{
    struct build_id id = build_id_from(request->build_id.bytes, request->build_id.size);
    AUTO_FREE_WITH(module_files_free) struct module_files files = {.kind = MODULE_FILE};
    struct elf_section symbols;

    if (!server->is_allowed || (!id.size && !request->code_hash))
        return;
    request->path[sizeof(request->path) - 1] = '\0';

    struct module *module = module_table_get(&server->capture.modules, MODULE_FILE, request->path,
                                             &id, request->code_hash);

    module->code_hash = request->code_hash;
    file_search_find(&server->search, module, &files);
    if (!files.debug || files.is_unverified || !elf_image_section(files.debug, ".symtab", &symbols))
        return;

    AUTO_CLOSE int fd = memfd_create("symbols", MFD_CLOEXEC);
    off_t size = write_symbols_only(files.debug, fd) ? lseek(fd, 0, SEEK_END) : 0;

    if (size <= 0 || size > UINT32_MAX ||
        pread(fd, buffer_extend(answer, (size_t)size), (size_t)size, 0) != size) {
        warning_print("cannot copy the symbols of %s for the board", files.debug->path);
        answer->size = 0;
    }
}

int symbol_server_take(struct symbol_server *server, struct link *link,
                       const struct message *message, struct error *err)
{
    AUTO_FREE struct buffer answer = {0};
    struct symbol_request request;

    buffer_put(&server->request, message->bytes, message->size);
    if (server->request.size < sizeof(request))
        return 0;
    memcpy(&request, server->request.bytes, sizeof(request));
    server->request.size = 0;
    find_answer(server, &request, &answer);

    uint32_t size = (uint32_t)answer.size;
    int status = link_send(link, MESSAGE_SYMBOLS, &size, sizeof(size), err);

    for (size_t sent = 0; !status && sent < size; sent += MESSAGE_CHUNK_SIZE)
        status = link_send(link, MESSAGE_SYMBOLS, answer.bytes + sent,
                           MIN(size - sent, MESSAGE_CHUNK_SIZE), err);
    return status;
}
