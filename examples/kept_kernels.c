/* A transformer's attention, GELU and layer norm in plain C, for a model that keeps them:
 *
 *     unspool compile model.onnx --keep attention,gelu,layer_norm --emit obj -o model.o
 *     cc -I. main.c examples/kept_kernels.c model.o -lm -lpthread
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

static int64_t size_from(const unspool_tensor *x, int64_t first_axis) {
    int64_t size = 1;
    for (int64_t axis = first_axis; axis < x->rank; axis++) size *= x->shape[axis];
    return size;
}

static int is_float32(const unspool_call *call) { return strcmp(call->inputs[0].type, "float32") == 0; }

static int64_t integer(const unspool_call *call, const char *name) {
    return *(const int64_t *)unspool_attribute(call, name)->data;
}

static double real(const unspool_call *call, const char *name) {
    return *(const double *)unspool_attribute(call, name)->data;
}

int model_gelu(const unspool_call *call) {
    if (!is_float32(call) || strcmp(unspool_attribute(call, "approximate")->data, "none") != 0) return 1;
    const float *x = call->inputs[0].data;
    float *y = call->outputs[0].data;
    for (int64_t i = 0, size = size_from(&call->inputs[0], 0); i < size; i++)
        y[i] = x[i] / 2 * (1 + erff(x[i] / sqrtf(2)));
    return 0;
}

int model_layer_norm(const unspool_call *call) {
    if (!is_float32(call)) return 1;
    const float *x = call->inputs[0].data, *scale = call->inputs[1].data, *shift = call->inputs[2].data;
    const float *end = x + size_from(&call->inputs[0], 0);
    float *y = call->outputs[0].data;
    int64_t length = size_from(&call->inputs[0], integer(call, "axis"));
    for (; x < end; x += length, y += length) {
        double mean = 0, variance = 0;
        for (int64_t i = 0; i < length; i++) mean += x[i] / length;
        for (int64_t i = 0; i < length; i++) variance += (x[i] - mean) * (x[i] - mean) / length;
        double deviation = sqrt(variance + real(call, "eps"));
        for (int64_t i = 0; i < length; i++) y[i] = (x[i] - mean) / deviation * scale[i] + shift[i];
    }
    return 0;
}

/* A row of a tensor of rank 4. An axis of size 1 broadcasts. */
static float *row_of(const unspool_tensor *x, int64_t batch, int64_t head, int64_t token) {
    const int64_t *shape = x->shape;
    int64_t row = (batch % shape[0] * shape[1] + head % shape[1]) * shape[2] + token % shape[2];
    return (float *)x->data + row * shape[3];
}

/* One query against all keys. `scores` has room for one number per key. */
static void attend(const unspool_call *call, int64_t batch, int64_t head, int64_t token, float *scores) {
    const unspool_tensor *query = &call->inputs[0], *key = &call->inputs[1], *value = &call->inputs[2];
    const unspool_tensor *mask = call->input_count > 3 && call->inputs[3].rank >= 0 ? &call->inputs[3] : NULL;
    int64_t keys = key->shape[2], key_head = head / (query->shape[1] / key->shape[1]);
    double scale = real(call, "scale"), softcap = real(call, "softcap");

    float highest = -INFINITY;
    for (int64_t j = 0; j < keys; j++) {
        const float *q = row_of(query, batch, head, token), *k = row_of(key, batch, key_head, j);
        double score = 0;
        for (int64_t i = 0; i < query->shape[3]; i++) score += scale * q[i] * k[i];
        scores[j] = softcap > 0 ? softcap * tanh(score / softcap) : score;
        if (mask) scores[j] += row_of(mask, batch, head, token)[j % mask->shape[3]];
        highest = fmaxf(highest, scores[j]);
    }

    float *y = row_of(&call->outputs[0], batch, head, token), total = 0;
    memset(y, 0, value->shape[3] * sizeof *y);
    if (highest == -INFINITY && integer(call, "safe")) return;
    for (int64_t j = 0; j < keys; j++) total += scores[j] = expf(scores[j] - highest);
    for (int64_t j = 0; j < keys; j++)
        for (int64_t i = 0; i < value->shape[3]; i++) y[i] += scores[j] / total * row_of(value, batch, key_head, j)[i];
}

int model_attention(const unspool_call *call) {
    if (!is_float32(call)) return 1;
    const int64_t *shape = call->inputs[0].shape;
    float *scores = malloc((call->inputs[1].shape[2] + 1) * sizeof *scores);
    if (!scores) return 1;
    for (int64_t batch = 0; batch < shape[0]; batch++)
        for (int64_t head = 0; head < shape[1]; head++)
            for (int64_t token = 0; token < shape[2]; token++) attend(call, batch, head, token, scores);
    free(scores);
    return 0;
}
