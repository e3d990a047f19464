/* A CPython extension, built under the name that MODULE gives. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "tests/guest/mark.h"

#ifndef MODULE
#define MODULE first
#endif
#define QUOTE(token) #token
#define NAME_OF(module) QUOTE(module)
#define JOIN(left, right) left##right
#define INIT_OF(module) JOIN(PyInit_, module)

static PyObject *create(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    return PyLong_FromLong(mark_create(NAME_OF(MODULE), (TraceAttr){0}));
}

static PyObject *submit(PyObject *module, PyObject *arguments)
{
    (void)module;
    long object;
    unsigned long number;
    if (!PyArg_ParseTuple(arguments, "lk", &object, &number))
        return NULL;
    const struct mark mark = mark_make(0, number);
    return PyLong_FromLong(UtraceSubmit(object, &mark, sizeof mark));
}

static PyMethodDef methods[] = {
    {"create", create, METH_NOARGS, NULL},
    {"submit", submit, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = NAME_OF(MODULE), .m_methods = methods};

PyMODINIT_FUNC INIT_OF(MODULE)(void)
{
    return PyModule_Create(&definition);
}
