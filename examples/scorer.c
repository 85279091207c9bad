/* Runs a model from C, with no Python and no runtime library:
 *
 *     unspool compile examples/scorer.onnxtxt --emit obj -o scorer.o
 *     cc -I. examples/scorer.c scorer.o -lm -lpthread -o scorer && ./scorer
 */
#include <stdio.h>

#include "scorer.h"

int main(void) {
    static const float features[2][3] = {{1, 2, 3}, {2, 0, -1}};
    scorer_inputs inputs = {.features = {&features[0][0], {2, 3}}};
    scorer_outputs outputs;

    scorer_context *context = scorer_create(0);
    if (!context) {
        fprintf(stderr, "out of memory\n");
        return 1;
    }
    int status = scorer_run(context, &inputs, &outputs);
    if (status != UNSPOOL_OK)
        fprintf(stderr, "%s\n", scorer_error(context));

    for (int64_t row = 0; row < outputs.scores.shape[0]; row++)
        printf("%.4f %.4f\n", outputs.scores.data[2 * row], outputs.scores.data[2 * row + 1]);

    scorer_free(outputs.scores.data);
    scorer_destroy(context);
    return status;
}
