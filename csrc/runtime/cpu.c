/* Gathers facts about the CPU and the build. lanewise/_dispatch/cpu.py draws the conclusions. */
#include "interface/runtime.h"

const char *lw_compiler(void)
{
#ifdef __clang__
    return __VERSION__;
#else
    return "GCC " __VERSION__;
#endif
}

#if defined(__x86_64__)

#include <cpuid.h>

lw_cpu_facts lw_read_cpu_facts(void)
{
    lw_cpu_facts facts = {0};
    unsigned eax, ebx, ecx, edx;
    if (__get_cpuid(1, &eax, &ebx, &ecx, &edx))
        facts.cpuid_1_ecx = ecx;
    if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx))
        facts.cpuid_7_ebx = ebx;
    if (facts.cpuid_1_ecx & bit_OSXSAVE) {
        __asm__ volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
        facts.xcr0 = (uint64_t)edx << 32 | eax;
    }
    return facts;
}

#elif defined(__riscv)

#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

/* Spelt out because older headers lack them, and glibc's hwprobe wrapper would need glibc 2.40. */
enum { SYSCALL_HWPROBE = 258, KEY_MVENDORID = 0, KEY_MARCHID = 1, KEY_EXTENSIONS = 4, PRCTL_V_GET_CONTROL = 70 };

lw_cpu_facts lw_read_cpu_facts(void)
{
    lw_cpu_facts facts = {
        .hwcap = getauxval(AT_HWCAP),
        .vector_control = prctl(PRCTL_V_GET_CONTROL, 0UL, 0UL, 0UL, 0UL),
    };
    struct {
        int64_t key; /* the kernel answers an unknown one with -1 */
        uint64_t value;
    } pairs[] = {{KEY_MVENDORID, 0}, {KEY_MARCHID, 0}, {KEY_EXTENSIONS, 0}};
    if (syscall(SYSCALL_HWPROBE, pairs, 3UL, 0UL, NULL, 0UL) == 0 && pairs[2].key == KEY_EXTENSIONS) {
        facts.has_hwprobe = true;
        facts.mvendorid = pairs[0].value;
        facts.marchid = pairs[1].value;
        facts.extensions = pairs[2].value;
    }
    return facts;
}

#else

lw_cpu_facts lw_read_cpu_facts(void)
{
    return (lw_cpu_facts){0};
}

#endif

size_t lw_probe_vector_bytes(void)
{
#ifdef __riscv
    /* `vsetvli vl, zero, e8, m1, ta, ma`, then `csrr vtype`, in numbers so that assemblers without V accept them.
     * RVV 0.7.1 rejects `ta, ma` by setting vtype's sign bit. Reading vlenb instead would trap on C906. */
    long vl, vtype;
    __asm__ volatile(".insn i 0x57, 7, %0, zero, 0xC0\n\tcsrr %1, 0xC21" : "=r"(vl), "=r"(vtype));
    return vtype < 0 ? 0 : (size_t)vl;
#else
    return 0;
#endif
}
