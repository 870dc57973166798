/* Sixteen floats, one cache line, that the compiler treats as a single number. */
#include <math.h>

#define LANE_COUNT 16
typedef float lanes __attribute__((vector_size(4 * LANE_COUNT), aligned(4)));
typedef int lane_bits __attribute__((vector_size(4 * LANE_COUNT), aligned(4)));

/* One copy of a function for each of these processors; the loader picks among them. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define DISPATCHED __attribute__((target_clones("avx512f", "avx2", "default"), flatten))
#else
#define DISPATCHED
#endif

/* sum += weight * log(x) in each lane. The C library has no vector logarithm without fast-math. */
static inline void add_logs(double *sum, const lanes *weight, const lanes *x) {
    lane_bits exponent = ((lane_bits)*x - 0x3f3504f3) >> 23; /* leaves a mantissa between 1/sqrt(2) and sqrt(2) */
    lanes mantissa = (lanes)((lane_bits)*x - exponent * (1 << 23));
    lanes z = (mantissa - 1) / (mantissa + 1), zz = z * z;
    lanes series = z * (2 + zz * (2.f / 3 + zz * (2.f / 5 + zz * (2.f / 7 + zz * (2.f / 9)))));
    lanes overflow = *x - *x; /* not a number where x is infinite */
    lanes term = *weight * (__builtin_convertvector(exponent, lanes) * 0.69314718f + series + overflow);
    for (int lane = 0; lane < LANE_COUNT; lane++) sum[lane] += term[lane];
}
