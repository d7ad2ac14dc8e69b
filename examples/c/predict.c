/* Predicts one row with any model:
 *
 *     cc predict.c $(pkg-config --cflags --libs lamella) -o predict
 *     ./predict penguins.lamella Biscoe 48.7 14.1 210 4450 female 2007
 */

#include <lamella/c/lamella.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  char message[1024];
  lamella_model* model = lamella_load(argv[1], message, sizeof message);
  if (model == NULL) {
    fprintf(stderr, "%s\n", message);
    return 1;
  }

  int failed = (size_t)argc != 2 + lamella_column_count(model);
  for (size_t i = 0; failed && i < lamella_column_count(model); ++i) {
    fprintf(stderr, "%s%s\n", i == 0 ? "Give a cell for each of:\n" : "",
            lamella_column_name(model, i));
  }

  double* answers = malloc(lamella_target_count(model) * sizeof *answers);
  failed = failed || lamella_predict_strings(model, (const char* const*)argv + 2, 1, answers, NULL,
                                             message, sizeof message);
  if (message[0] != '\0') fprintf(stderr, "%s\n", message);
  for (size_t target = 0; !failed && target < lamella_target_count(model); ++target) {
    if (lamella_class_count(model, target) > 0) {
      puts(lamella_class_name(model, target, (size_t)answers[target]));
    } else {
      printf("%g\n", answers[target]);
    }
  }
  free(answers);
  lamella_free(model);
  return failed;
}
