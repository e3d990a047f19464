dnl Sets RUNTIME_CFLAGS. TLS descriptors cost half of what __tls_get_addr does and, unlike initial-exec TLS,
dnl cannot make dlopen fail. They are the default on AArch64; clang 14 lacks them on x86-64.
AC_DEFUN([UTRACE_RUNTIME_CFLAGS], [
    AC_MSG_CHECKING([whether $CC takes -mtls-dialect=gnu2])
    utrace_saved_cflags=$CFLAGS
    CFLAGS="$CFLAGS -Werror -mtls-dialect=gnu2"
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM()],
        [RUNTIME_CFLAGS=-mtls-dialect=gnu2; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
    CFLAGS=$utrace_saved_cflags
    AC_SUBST([RUNTIME_CFLAGS])
])
