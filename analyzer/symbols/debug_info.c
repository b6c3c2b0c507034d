/* This uses libdw but not its libdwfl half, which may ask debuginfod servers for files. */
#include "analyzer/symbols/debug_info.h"

#include "analyzer/symbols/address_spans.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum { DEEPEST_NESTING = 256 };

typedef ARRAY(Dwarf_Die) die_list;

struct compile_unit {
    Dwarf_Die lines;   /* Owns the line table. */
    Dwarf_Die entries; /* The same, unless the unit was split into a .dwo file. */
    bool indexed;
    die_list functions;
    span_list function_spans;
};

struct debug_info {
    Dwarf *dwarf;
    ARRAY(struct compile_unit) units;
    span_list unit_spans;
};

static bool add_spans(Dwarf_Die *die, size_t item, span_list *spans) {
    size_t before = spans->count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        /* The linker leaves the code that it discarded at address 0. */
        if (start != 0 && start < end)
            ARRAY_PUSH(*spans, (struct address_span){start, end, item});
    return spans->count > before;
}

struct debug_info *debug_info_open(Elf *elf) {
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (!dwarf)
        return NULL;
    struct debug_info *info = memory_zeroed(1, sizeof *info);
    info->dwarf = dwarf;
    uint8_t type = 0;
    Dwarf_Die die, split;
    /* Clang writes no table of the units' addresses, so ask each unit. */
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, &type, &die, &split) == 0;) {
        bool is_split = type == DW_UT_skeleton && split.addr;
        if (add_spans(&die, info->units.count, &info->unit_spans))
            ARRAY_PUSH(info->units,
                       (struct compile_unit){.lines = die, .entries = is_split ? split : die});
    }
    address_spans_sort(&info->unit_spans);
    if (info->units.count)
        return info;
    debug_info_close(info);
    return NULL;
}

void debug_info_close(struct debug_info *info) {
    if (!info)
        return;
    ARRAY_EACH (unit, info->units) {
        ARRAY_FREE(unit->functions);
        ARRAY_FREE(unit->function_spans);
    }
    ARRAY_FREE(info->units);
    ARRAY_FREE(info->unit_spans);
    dwarf_end(info->dwarf);
    free(info);
}

/* A function's code can be described at any depth: a lambda's lies in a class inside a function. */
static void index_functions(struct compile_unit *unit, Dwarf_Die *parent, int depth) {
    Dwarf_Die die;
    if (depth == DEEPEST_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram &&
            add_spans(&die, unit->functions.count, &unit->function_spans))
            ARRAY_PUSH(unit->functions, die);
        if (tag != DW_TAG_inlined_subroutine)
            index_functions(unit, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

/* Moves `scope` to its block or inlined call that holds the address. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address) {
    Dwarf_Die die;
    if (dwarf_child(scope, &die) != 0)
        return false;
    do {
        if (dwarf_tag(&die) != DW_TAG_subprogram && dwarf_haspc(&die, address) > 0) {
            *scope = die;
            return true;
        }
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

/* The function that holds the address, and then each call inlined there, outermost first. */
static die_list find_calls(struct compile_unit *unit, uint64_t address) {
    if (!unit->indexed) {
        index_functions(unit, &unit->entries, 0);
        address_spans_sort(&unit->function_spans);
        unit->indexed = true;
    }
    die_list calls = {0};
    const struct address_span *span = address_spans_find(&unit->function_spans, address);
    if (!span)
        return calls;
    Dwarf_Die scope = unit->functions.items[span->item];
    ARRAY_PUSH(calls, scope);
    while (enter_scope(&scope, address))
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            ARRAY_PUSH(calls, scope);
    return calls;
}

static const char *text_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static bool number_of(Dwarf_Die *die, unsigned name, Dwarf_Word *number) {
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), number) == 0;
}

static const char *symbol_of(Dwarf_Die *function) {
    const char *symbol = text_of(function, DW_AT_linkage_name);
    symbol = symbol ? symbol : text_of(function, DW_AT_MIPS_linkage_name);
    return symbol ? symbol : text_of(function, DW_AT_name);
}

static struct source_frame place_of_address(struct compile_unit *unit, uint64_t address) {
    struct source_frame place = {0};
    Dwarf_Line *line = dwarf_getsrc_die(&unit->lines, address);
    if (line && dwarf_lineno(line, &place.line) == 0)
        place.file = dwarf_linesrc(line, NULL, NULL);
    return place;
}

static struct source_frame place_of_call(struct compile_unit *unit, Dwarf_Die *call) {
    Dwarf_Word file = 0, line = 0;
    Dwarf_Files *files = NULL;
    if (!number_of(call, DW_AT_call_file, &file) || !number_of(call, DW_AT_call_line, &line) ||
        dwarf_getsrcfiles(&unit->entries, &files, NULL) != 0)
        return (struct source_frame){0};
    return (struct source_frame){.file = dwarf_filesrc(files, file, NULL, NULL), .line = (int)line};
}

void debug_info_frames(struct debug_info *info, uint64_t address, source_frames *frames) {
    const struct address_span *span = address_spans_find(&info->unit_spans, address);
    if (!span)
        return;
    struct compile_unit *unit = &info->units.items[span->item];
    die_list calls = find_calls(unit, address);
    struct source_frame frame = place_of_address(unit, address);
    for (size_t i = calls.count; i-- > 0;) {
        frame.symbol = symbol_of(&calls.items[i]);
        if (frame.file && frame.file[0] != '/')
            frame.folder = text_of(&unit->lines, DW_AT_comp_dir);
        ARRAY_PUSH(*frames, frame);
        frame = place_of_call(unit, &calls.items[i]);
    }
    ARRAY_FREE(calls);
}
