/* Kernels assume IEEE's default mode: round to nearest even, subnormals kept, exceptions masked. Other libraries change
 * it (torch.set_flush_denormal, anything linked with -ffast-math), so each call sets it and then restores the caller's.
 * Writing the control register stalls the pipeline and is skipped when the mode is already right. */
#pragma once

#include <stdint.h>

typedef uint64_t lw_float_mode;

#if defined(__x86_64__)

#define LW_FLOAT_MODE_DEFAULT 0x1F80

static inline lw_float_mode lw_float_mode_read(void)
{
    uint32_t mxcsr;
    __asm__ volatile("stmxcsr %0" : "=m"(mxcsr));
    return mxcsr & ~0x3Fu; /* the low bits record past exceptions and are no part of the mode */
}

static inline void lw_float_mode_write(lw_float_mode mode)
{
    uint32_t mxcsr = (uint32_t)mode;
    __asm__ volatile("ldmxcsr %0" : : "m"(mxcsr) : "memory");
}

#elif defined(__riscv) || defined(__aarch64__)

#define LW_FLOAT_MODE_DEFAULT 0
#ifdef __riscv /* which never traps or flushes, so rounding is the whole mode */
#define LW_FLOAT_MODE_READ "frrm %0"
#define LW_FLOAT_MODE_WRITE "fsrm %0"
#else
#define LW_FLOAT_MODE_READ "mrs %0, fpcr"
#define LW_FLOAT_MODE_WRITE "msr fpcr, %0"
#endif

static inline lw_float_mode lw_float_mode_read(void)
{
    lw_float_mode mode;
    __asm__ volatile(LW_FLOAT_MODE_READ : "=r"(mode));
    return mode;
}

static inline void lw_float_mode_write(lw_float_mode mode)
{
    __asm__ volatile(LW_FLOAT_MODE_WRITE : : "r"(mode) : "memory");
}

#else /* standard C reaches only the rounding direction */

#include <fenv.h>

#define LW_FLOAT_MODE_DEFAULT FE_TONEAREST

static inline lw_float_mode lw_float_mode_read(void)
{
    return (lw_float_mode)fegetround();
}

static inline void lw_float_mode_write(lw_float_mode mode)
{
    fesetround((int)mode);
}

#endif

/* Sets the default mode on this thread, and returns the mode to give to lw_float_mode_leave. */
static inline lw_float_mode lw_float_mode_enter(void)
{
    lw_float_mode callers = lw_float_mode_read();
    if (callers != LW_FLOAT_MODE_DEFAULT)
        lw_float_mode_write(LW_FLOAT_MODE_DEFAULT);
    return callers;
}

static inline void lw_float_mode_leave(lw_float_mode callers)
{
    if (callers != LW_FLOAT_MODE_DEFAULT)
        lw_float_mode_write(callers);
}
