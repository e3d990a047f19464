/* Finds things by name, in logarithmic time whatever the names. */
#ifndef UTRACE_SCHEMA_YAML_NAME_INDEX_H
#define UTRACE_SCHEMA_YAML_NAME_INDEX_H

/* Zero-initialise it. */
struct ut_name_index {
    void *root;
};

/* Where the name's value is kept, which starts as null; null for want of memory. The name is copied. */
void **ut_name_index_slot(struct ut_name_index *index, const char *name);

/* The name's value, or null. */
void *ut_name_index_find(const struct ut_name_index *index, const char *name);

void ut_name_index_release(struct ut_name_index *index);

#endif
