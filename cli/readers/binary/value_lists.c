#include "cli/readers/binary/value_lists.h"

#include "protos/message.h"
#include "protos/records.pb-c.h"

#include <assert.h>

#define LIST_OF(message, type) ((value_list){name, (type), (message)->value, (message)->n_value})

static span span_of_bytes(ProtobufCBinaryData bytes) {
    return (span){bytes.data ? (const char *)bytes.data : "", bytes.len};
}

static value_list list_of(ProtobufCBinaryData key, const Records__OfValues *values) {
    span name = span_of_bytes(key);
    if (values && values->bytes_list)
        return LIST_OF(values->bytes_list, LIST_BYTES);
    if (values && values->float_list)
        return LIST_OF(values->float_list, LIST_FLOAT);
    if (values && values->double_list)
        return LIST_OF(values->double_list, LIST_DOUBLE);
    if (values && values->int32_list)
        return LIST_OF(values->int32_list, LIST_INT32);
    if (values && values->int64_list)
        return LIST_OF(values->int64_list, LIST_INT64);
    return (value_list){.name = name};
}

static bool refuse_message(const char *type, error *err) {
    return err->kind == ERROR_INVALID &&
           fail(err, ERROR_INVALID, "it is not %s, or is corrupt (check the step that wrote it)",
                type);
}

static bool allocate(value_lists *lists, size_t count, arena *memory, error *err) {
    *lists = (value_lists){arena_allocate(memory, count, sizeof *lists->items, err), count};
    return lists->items != NULL;
}

bool value_lists_of_example(span bytes, arena *memory, value_lists *lists, error *err) {
    const Records__TfExample *example =
        (void *)message_unpack(&records__tf_example__descriptor, bytes, memory, err);
    /* A SequenceExample would pass for an Example of its context alone. */
    if (example && example->base.n_unknown_fields > 0)
        return fail(err, ERROR_INVALID,
                    "it has more than a tf.train.Example's features, as a SequenceExample does "
                    "(write Examples, with each history as a list)");
    if (!example)
        return refuse_message("a tf.train.Example", err);
    if (!allocate(lists, example->features ? example->features->n_feature : 0, memory, err))
        return false;
    for (size_t i = 0; example->features && i < lists->count; i++) {
        const Records__TfEntry *entry = example->features->feature[i];
        const Records__TfValues *v = entry->value;
        lists->items[i] =
            list_of(entry->key, !v ? NULL
                                   : &(Records__OfValues){.bytes_list = v->bytes_list,
                                                          .float_list = v->float_list,
                                                          .int64_list = v->int64_list});
    }
    return true;
}

bool value_lists_of_ofrecord(span bytes, arena *memory, value_lists *lists, error *err) {
    const Records__OfRecord *record =
        (void *)message_unpack(&records__of_record__descriptor, bytes, memory, err);
    /* With no checksum, an unknown field is the only sign of some damage. */
    if (record && record->base.n_unknown_fields > 0)
        err->kind = ERROR_INVALID;
    if (!record || record->base.n_unknown_fields > 0)
        return refuse_message("an OFRecord", err);
    if (!allocate(lists, record->n_feature, memory, err))
        return false;
    for (size_t i = 0; i < lists->count; i++)
        lists->items[i] = list_of(record->feature[i]->key, record->feature[i]->value);
    return true;
}

bool value_list_copy(const value_list *list, size_t index, named_row *row, error *err) {
    assert(index < list->count);
    switch (list->type) {
    case LIST_BYTES:
        return named_row_add_text(
            row, span_of_bytes(((const ProtobufCBinaryData *)list->items)[index]), err);
    case LIST_FLOAT:
        return named_row_add_real(row, ((const float *)list->items)[index], true, err);
    case LIST_DOUBLE:
        return named_row_add_real(row, ((const double *)list->items)[index], false, err);
    case LIST_INT32:
        return named_row_add_integer(row, ((const int32_t *)list->items)[index], err);
    default:
        return named_row_add_integer(row, ((const int64_t *)list->items)[index], err);
    }
}
