/* A QEMU 10 plugin for one guest thread. It reports how often each translated block runs between the guest's
 * access("<label") and access(">"), and with cache=on how many lines miss a modelled L2.
 *
 * QEMU ends a block at each vsetvli and translates it anew for each SEW and LMUL, so the vtype at translation holds for
 * all of a block's runs. Counting is then one inline add a block, with no callback.
 *
 * For each region it writes these lines to the file that out= names:
 *     <label
 *     address runs vtype encoding:mnemonic encoding:mnemonic ...     for each block that ran
 *     > misses */
#include <glib.h>
#include <inttypes.h>
#include <qemu-plugin.h>
#include <stdio.h>
#include <string.h>

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

enum {
    MAX_BLOCKS = 1 << 21,
    PYTHON_END = 0x10000000, /* Debian's python3 is not position-independent, and lies below this */
    FACCESSAT = 48,
    FACCESSAT2 = 439,
};

/* 32 KiB and 512 KiB, as on the SpacemiT K1. The ways are assumed; replacement is LRU, and nothing is prefetched. */
enum { LINE_BYTES = 64, L1_WAYS = 4, L1_SETS = 128, L2_WAYS = 16, L2_SETS = 512 };

typedef struct {
    uint64_t address, vtype;
    char *instructions;
} block;

/* What the guest's translated code updates. */
typedef struct {
    uint64_t vtype;
    uint64_t runs[MAX_BLOCKS];
} counters;

static block blocks[MAX_BLOCKS];
static size_t block_count;
static struct qemu_plugin_scoreboard *scoreboard;
static FILE *out;
static bool models_caches, in_region;
static uint64_t l1[L1_SETS][L1_WAYS], l2[L2_SETS][L2_WAYS], l2_misses, latest_line;

static qemu_plugin_u64 current_vtype(void)
{
    return (qemu_plugin_u64){scoreboard, offsetof(counters, vtype)};
}

static qemu_plugin_u64 runs_of(size_t index)
{
    return (qemu_plugin_u64){scoreboard, offsetof(counters, runs) + index * sizeof(uint64_t)};
}

/* Makes `line` the newest of its set, and tells whether it was there. */
static bool touch(uint64_t *set, int ways, uint64_t line)
{
    int way = 0;
    while (way < ways - 1 && set[way] != line)
        way++;
    bool found = set[way] == line;
    for (; way > 0; way--)
        set[way] = set[way - 1];
    set[0] = line;
    return found;
}

static void on_access(unsigned cpu, qemu_plugin_meminfo_t info, uint64_t address, void *data)
{
    uint64_t line = address / LINE_BYTES;
    if (!in_region || line == latest_line)
        return;
    latest_line = line;
    if (!touch(l1[line % L1_SETS], L1_WAYS, line) && !touch(l2[line % L2_SETS], L2_WAYS, line))
        l2_misses++;
}

/* vsetvli or vsetivli. It also matches vsetvl, whose vtype is in a register; the reader of the report refuses that. */
static bool sets_vtype(uint32_t encoding)
{
    return (encoding & 0x707f) == 0x7057;
}

static void on_translation(qemu_plugin_id_t id, struct qemu_plugin_tb *tb)
{
    if (qemu_plugin_tb_vaddr(tb) < PYTHON_END)
        return;
    g_assert(block_count < MAX_BLOCKS);
    GString *text = g_string_new("");
    for (size_t i = 0; i < qemu_plugin_tb_n_insns(tb); i++) {
        struct qemu_plugin_insn *instruction = qemu_plugin_tb_get_insn(tb, i);
        uint32_t encoding = 0;
        qemu_plugin_insn_data(instruction, &encoding, sizeof encoding);
        g_autofree char *assembly = qemu_plugin_insn_disas(instruction);
        char mnemonic[32] = "?";
        sscanf(assembly, "%31s", mnemonic);
        g_string_append_printf(text, " %" PRIx32 ":%s", encoding, mnemonic);
        if (sets_vtype(encoding)) {
            uint64_t sew_and_lmul = encoding >> 20 & 0x3f;
            qemu_plugin_register_vcpu_insn_exec_inline_per_vcpu(instruction, QEMU_PLUGIN_INLINE_STORE_U64,
                                                                current_vtype(), sew_and_lmul);
        }
        if (models_caches)
            qemu_plugin_register_vcpu_mem_cb(instruction, on_access, QEMU_PLUGIN_CB_NO_REGS, QEMU_PLUGIN_MEM_RW, NULL);
    }
    qemu_plugin_register_vcpu_tb_exec_inline_per_vcpu(tb, QEMU_PLUGIN_INLINE_ADD_U64, runs_of(block_count), 1);
    blocks[block_count++] = (block){
        .address = qemu_plugin_tb_vaddr(tb),
        .vtype = qemu_plugin_u64_get(current_vtype(), 0),
        .instructions = g_string_free(text, FALSE),
    };
}

static void read_guest_string(uint64_t address, char *text, size_t capacity)
{
    g_autoptr(GByteArray) byte = g_byte_array_new();
    size_t length = 0;
    while (length + 1 < capacity && qemu_plugin_read_memory_vaddr(address + length, byte, 1) && byte->data[0])
        text[length++] = (char)byte->data[0];
    text[length] = '\0';
}

static void on_syscall(qemu_plugin_id_t id, unsigned cpu, int64_t number, uint64_t directory, uint64_t path,
                       uint64_t a3, uint64_t a4, uint64_t a5, uint64_t a6, uint64_t a7, uint64_t a8)
{
    if (number != FACCESSAT && number != FACCESSAT2)
        return;
    char mark[256];
    read_guest_string(path, mark, sizeof mark);
    uint64_t *runs = ((counters *)qemu_plugin_scoreboard_find(scoreboard, 0))->runs;
    if (mark[0] == '<') {
        memset(runs, 0, block_count * sizeof *runs);
        memset(l1, 0, sizeof l1); /* cold, so that a count does not depend on the one before */
        memset(l2, 0, sizeof l2);
        l2_misses = latest_line = 0;
        in_region = true;
        fprintf(out, "%s\n", mark);
    } else if (mark[0] == '>') {
        for (size_t i = 0; i < block_count; i++)
            if (runs[i])
                fprintf(out, "%" PRIu64 " %" PRIu64 " %" PRIu64 "%s\n", blocks[i].address, runs[i], blocks[i].vtype,
                        blocks[i].instructions);
        fprintf(out, "> %" PRIu64 "\n", l2_misses);
        fflush(out);
        in_region = false;
    }
}

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id, const qemu_info_t *info, int argc, char **argv)
{
    for (int i = 0; i < argc; i++) {
        if (g_str_has_prefix(argv[i], "out="))
            out = fopen(argv[i] + strlen("out="), "w");
        else if (strcmp(argv[i], "cache=on") == 0)
            models_caches = true;
    }
    scoreboard = qemu_plugin_scoreboard_new(sizeof(counters));
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
    qemu_plugin_register_vcpu_syscall_cb(id, on_syscall);
    return out ? 0 : -1;
}
