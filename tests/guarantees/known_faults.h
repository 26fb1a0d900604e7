/* The known faults through the C API. Each returns 0, or the line of the failed expectation. */
#ifndef OPDOCK_TESTS_GUARANTEES_KNOWN_FAULTS_H
#define OPDOCK_TESTS_GUARANTEES_KNOWN_FAULTS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

int read_views(void);
int take_rank_zero_and_empty_axes(void);
int overwrite_a_saved_tensor(void);
int load_a_newer_plugin(const char* path);
int load_clashing_names(const char* a, const char* b);
int sum_after_fork(void);
int round_each_op(void);
int divide_integers(void);
int sum_many_halves(void);
int differentiate_a_broadcast_twice(void);
int pass_a_longer_invocation(void);
int square_halves_in_place(uint16_t* values, int64_t count);

#ifdef __cplusplus
}
#endif

#endif
