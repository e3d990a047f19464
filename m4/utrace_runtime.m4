dnl UTRACE_TRY_CFLAG(VARIABLE, FLAG) adds FLAG to VARIABLE if the compiler takes it.
AC_DEFUN([UTRACE_TRY_CFLAG], [
    AC_MSG_CHECKING([whether $CC takes $2])
    utrace_saved_cflags=$CFLAGS
    CFLAGS="$CFLAGS -Werror $2"
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM()], [$1="[$]$1 $2"; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
    CFLAGS=$utrace_saved_cflags
    AC_SUBST([$1])
])

dnl Sets RUNTIME_CFLAGS and BRANCH_CFLAGS.
AC_DEFUN([UTRACE_RUNTIME_CFLAGS], [
    dnl TLS descriptors cost half of what __tls_get_addr does and, unlike initial-exec TLS, cannot make dlopen
    dnl fail. They are the default on AArch64; clang 14 lacks them on x86-64.
    UTRACE_TRY_CFLAG([RUNTIME_CFLAGS], [-mtls-dialect=gnu2])
    dnl Skylake and its kin decode a jump that touches a 32-byte boundary anew each time. clang and gcc spell the
    dnl remedy differently.
    UTRACE_TRY_CFLAG([BRANCH_CFLAGS], [-mbranches-within-32B-boundaries])
    UTRACE_TRY_CFLAG([BRANCH_CFLAGS], [-Wa,-mbranches-within-32B-boundaries])
])
