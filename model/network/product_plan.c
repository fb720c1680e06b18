#include "model/network/product_plan.h"

#include "kernels/backend.h"

/* Over fewer inputs, making the bytes takes as long as they save. */
enum { LEAST_WIDTH_FOR_INT8 = 32 };

static void add_stretch(product_plan *plan, product_stretch s) {
    if (s.precision == PRECISION_INT8 &&
        (s.width < LEAST_WIDTH_FOR_INT8 || s.width > MOST_INT8_DEPTH))
        s.precision = PRECISION_FP32;
    if (s.width > 0)
        plan->stretches[plan->count++] = s;
}

/* Numbers can be of any size, and on one scale with them the vectors would all round to zero. */
static void plan_int8(product_plan *plan, const tensor *t, uint32_t context) {
    product_stretch numbers = {t->numbers_first, t->numbers_width, PRECISION_FP32,
                               t->numbers_are_context};
    uint32_t first = numbers.first == 0 ? numbers.width : context;
    product_stretch rest = {first, t->width - numbers.width - context, PRECISION_INT8, false};
    add_stretch(plan, (product_stretch){0, context, PRECISION_INT8, true});
    add_stretch(plan, numbers);
    add_stretch(plan, rest);
}

product_plan product_plan_of(const network *n, const layer *l, precision_kind precision) {
    const tensor *t = &n->tensors[l->input.tensor];
    product_plan plan = {0};
    precision = product_precision(l, precision);
    if (l->weight->rows == 1 || l->input.tensor == TENSOR_NUMBERS) {
        precision = precision == PRECISION_INT8 ? PRECISION_FP32 : precision;
        return (product_plan){{{0, l->input.width, precision, false}}, 1};
    }
    if (precision == PRECISION_INT8) {
        plan_int8(&plan, t, t->context_width);
    } else {
        add_stretch(&plan, (product_stretch){0, t->context_width, precision, true});
        add_stretch(&plan, (product_stretch){t->context_width, t->width - t->context_width,
                                             precision, false});
    }
    plan.stretches[plan.count - 1].of_context = false;
    return plan;
}
