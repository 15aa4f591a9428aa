/* What Python needs to know about the machine and the build, and the size of the thread pool. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The name and version of the compiler that made this build. */
const char *lw_compiler(void);

/* Raw answers of the CPU and the kernel, which Python interprets. Those of other architectures are zero. */
typedef struct {
    uint32_t cpuid_1_ecx;
    uint32_t cpuid_7_ebx;
    uint64_t xcr0; /* zero where the system has not enabled XGETBV */

    uint64_t hwcap;
    int vector_control; /* the result of PR_RISCV_V_GET_CONTROL; negative if it failed */
    bool has_hwprobe;   /* whether riscv_hwprobe answered for the next three */
    uint64_t mvendorid;
    uint64_t marchid;
    uint64_t extensions;
} lw_cpu_facts;

/* Safe on every CPU. */
lw_cpu_facts lw_read_cpu_facts(void);

/* The bytes in one RISC-V vector register, or 0 if the unit rejects a version 1.0 configuration.
 * Executes a vector instruction, so it kills a process that may not. */
size_t lw_probe_vector_bytes(void);

enum { LW_MAX_THREADS = 1024 };

/* The most threads one call uses, its caller included: from 1 to LW_MAX_THREADS, and 1 until it is set. */
void lw_set_num_threads(size_t count);
size_t lw_get_num_threads(void);
/* A lower limit for the calling thread's work alone, or 0 for none. Returns the one before. */
size_t lw_cap_own_threads(size_t count);

/* Puts this thread in the floating-point mode that kernels run in, and returns the mode to restore afterwards. */
uint64_t lw_set_default_float_mode(void);
void lw_restore_float_mode(uint64_t callers);
