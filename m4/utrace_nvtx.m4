dnl Sets NVTX_CFLAGS and the conditionals NVTX and NVTX_PAYLOADS, for libutrace-nvtx.so. NVTX is headers alone.
dnl Those of toolkits before CUDA 13 lack the payload extension.
AC_DEFUN([UTRACE_CHECK_NVTX], [
    AC_ARG_WITH([nvtx],
        [AS_HELP_STRING([--with-nvtx=DIR],
            [build libutrace-nvtx.so with the headers in DIR/nvtx3; by default they are looked for on the
             compiler's path, in CUDA_HOME and beside nvcc])],
        [], [with_nvtx=check])
    AC_ARG_VAR([CUDA_HOME], [the CUDA toolkit, for NVTX's headers])
    have_nvtx=no have_nvtx_payloads=no
    AS_IF([test "$with_nvtx" != no && test "$enable_runtime$enable_shared" = yesyes], [
        AC_MSG_CHECKING([for NVTX's headers])
        AS_CASE([$with_nvtx], [yes | check], [
            utrace_nvcc=$(command -v nvcc) && utrace_nvcc=$(realpath "$utrace_nvcc")
            utrace_nvtx_folders="system ${CUDA_HOME:+$CUDA_HOME/include} ${utrace_nvcc:+${utrace_nvcc%/bin/*}/include}"
        ], [utrace_nvtx_folders=$with_nvtx])
        utrace_saved_cppflags=$CPPFLAGS
        for utrace_folder in $utrace_nvtx_folders; do
            AS_IF([test "$utrace_folder" = system], [NVTX_CFLAGS=], [NVTX_CFLAGS="-isystem $utrace_folder"])
            CPPFLAGS="$utrace_saved_cppflags $NVTX_CFLAGS"
            AC_PREPROC_IFELSE([AC_LANG_SOURCE([[#include <nvtx3/nvToolsExt.h>]])], [have_nvtx=yes; break])
        done
        AC_PREPROC_IFELSE([AC_LANG_SOURCE([[#include <nvtx3/nvToolsExtPayload.h>]])], [
            have_nvtx_payloads=yes
            AC_DEFINE([HAVE_NVTX_PAYLOADS], [1], [NVTX's headers have the payload extension.])
        ])
        CPPFLAGS=$utrace_saved_cppflags
        AS_IF([test "$have_nvtx" = no], [NVTX_CFLAGS=; AC_MSG_RESULT([no])], [AC_MSG_RESULT([$utrace_folder])])
    ])
    AS_IF([test "$with_nvtx" != no && test "$with_nvtx" != check && test "$have_nvtx" = no], [AC_MSG_ERROR(
        [--with-nvtx needs nvtx3/nvToolsExt.h, the runtime and shared libraries])])
    AC_SUBST([NVTX_CFLAGS])
    AM_CONDITIONAL([NVTX], [test "$have_nvtx" = yes])
    AM_CONDITIONAL([NVTX_PAYLOADS], [test "$have_nvtx_payloads" = yes])
])
