/* Loads any Lamella model and predicts from rows of strings or numbers. It is plain C, for other
 * languages to call. Later releases only add to it. Link with `pkg-config --libs lamella`.
 *
 * A model never changes, so any number of threads may use one at once. A call runs on its caller's
 * thread alone. Text is UTF-8, and what a model returns lasts as long as the model.
 *
 * `message` has room for `size` bytes, and may be NULL. It receives the reason for a failure, or
 * else any notes and warnings, one to a line. It always ends with a zero byte. */

#ifndef LAMELLA_C_LAMELLA_H
#define LAMELLA_C_LAMELLA_H

/* NOLINTBEGIN: this is C */

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lamella_model lamella_model;
typedef struct lamella_distributions lamella_distributions;

const char* lamella_version(void);

/* The two loaders return NULL on failure. Release a model with lamella_free. */
lamella_model* lamella_load(const char* path, char* message, size_t size);
lamella_model* lamella_load_bytes(const void* bytes, size_t count, char* message, size_t size);
void lamella_free(lamella_model* model);

/* These describe the cells of an input row, in order. An array or a LIBSVM row has a cell for each
 * of its values, and an image file has one cell, its path. For an index that is out of range, here
 * and below, a name is NULL and a count is 0. */
size_t lamella_column_count(const lamella_model* model);
const char* lamella_column_name(const lamella_model* model, size_t column);

size_t lamella_target_count(const lamella_model* model);
const char* lamella_target_name(const lamella_model* model, size_t target);
size_t lamella_class_count(const lamella_model* model, size_t target); /* 0 in regression */
const char* lamella_class_name(const lamella_model* model, size_t target, size_t place);
int lamella_has_probabilities(const lamella_model* model); /* if not, its classes get scores */

/* These take rows x columns cells, and return 0 on success. A missing value is NULL, "" or NaN.
 * Dates and text need strings. Rows of a series or of sequences see the others of the same call,
 * and if a sequence has one label, all its rows get it.
 *
 * `predictions` receives rows x targets: a number, or the index of a class. `ratings` may be NULL.
 * Otherwise it receives, for each row, the probabilities or scores of each target's classes in
 * turn. */
int lamella_predict_strings(const lamella_model* model, const char* const* cells, size_t rows,
                            double* predictions, float* ratings, char* message, size_t size);
int lamella_predict_numbers(const lamella_model* model, const double* cells, size_t rows,
                            double* predictions, float* ratings, char* message, size_t size);

/* Whether a target has intervals, quantiles and probabilities of exceedance. A target with classes
 * has none, and nor has a point prediction that was trained with too few held-out rows. */
int lamella_has_distributions(const lamella_model* model, size_t target);

/* These predict as the two above do, though `predictions` may be NULL. They return each row's
 * distribution for each regression target, or NULL on failure. The result never changes, and may
 * outlive the model. Release it with lamella_free_distributions. */
lamella_distributions* lamella_predict_distributions_strings(const lamella_model* model,
                                                             const char* const* cells, size_t rows,
                                                             double* predictions, char* message,
                                                             size_t size);
lamella_distributions* lamella_predict_distributions_numbers(const lamella_model* model,
                                                             const double* cells, size_t rows,
                                                             double* predictions, char* message,
                                                             size_t size);
void lamella_free_distributions(lamella_distributions* distributions);

/* These return 0 on success, and write one number for each row to each of their arrays: the ends of
 * a prediction interval, a quantile, or the probability that the target is above `value`.
 * `coverage` and `level` lie between 0 and 1. */
int lamella_interval(const lamella_distributions* distributions, size_t target, double coverage,
                     double* lower, double* upper, char* message, size_t size);
int lamella_quantile(const lamella_distributions* distributions, size_t target, double level,
                     double* quantiles, char* message, size_t size);
int lamella_exceedance(const lamella_distributions* distributions, size_t target, double value,
                       double* probabilities, char* message, size_t size);

#ifdef __cplusplus
}
#endif

/* NOLINTEND */

#endif
