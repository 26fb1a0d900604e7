/* Scenarios written in C99. Each returns 0, or the line of the expectation that failed. */
#ifndef OPDOCK_TESTS_C_API_PROGRAM_H
#define OPDOCK_TESTS_C_API_PROGRAM_H

#ifdef __cplusplus
extern "C" {
#endif

int call_into_new_and_given_outputs(void);
int set_attributes_and_infer(void);
int pass_lists_and_absent_inputs(const char* tricky_ops);
int take_gradients(void);
int report_errors(void);
int exchange_through_dlpack(void);
int set_streams_and_threads(void);

#ifdef __cplusplus
}
#endif

#endif
