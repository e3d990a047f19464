AC_INIT([utrace], [0.2.0])
AC_CONFIG_SRCDIR([include/utrace.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AM_INIT_AUTOMAKE([1.15 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
LT_INIT
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

AC_ARG_ENABLE([runtime],
    [AS_HELP_STRING([--disable-runtime], [build only the readers: no libutrace, no libnuma, no live commands])],
    [], [enable_runtime=yes])
AM_CONDITIONAL([RUNTIME], [test "$enable_runtime" = yes])

AM_CONDITIONAL([CROSS], [test "$cross_compiling" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
WARNING_CFLAGS="-Wall -Wextra -Wconversion"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

PKG_CHECK_MODULES([LZ4], [liblz4])
dnl Compiled in from its header, so that libutrace.so does not link it.
AC_CHECK_HEADER([xxhash.h], [], [AC_MSG_ERROR([xxhash.h is missing (Debian: libxxhash-dev)])])
PKG_CHECK_MODULES([DECODER], [yaml-0.1 libdw libelf zlib json-c nettle libzstd libprotobuf-c sqlite3])
AC_CHECK_HEADER([libiberty/demangle.h], [], [AC_MSG_ERROR([libiberty is missing (Debian: libiberty-dev)])])
AC_PATH_PROG([PROTOC_C], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([protoc-c is missing (Debian: protobuf-c-compiler)])])

PKG_CHECK_MODULES([CUNIT], [cunit], [have_cunit=yes], [have_cunit=no])
AM_CONDITIONAL([CUNIT], [test "$have_cunit" = yes])

AS_IF([test "$enable_runtime" = yes], [
    PKG_CHECK_MODULES([NUMA], [numa])
    AC_DEFINE([UTRACE_WITH_RUNTIME], [1], [The runtime and the live commands are built.])
    UTRACE_RUNTIME_CFLAGS
])
dnl For programs in this tree that use the weak API.
AC_SUBST([CLIENT_LDFLAGS], ["-Wl,--no-as-needed,--undefined=UtraceCreate"])
UTRACE_CHECK_MPI
UTRACE_CHECK_NVTX
dnl The plug-in needs nothing of NCCL, but the utrace just built must generate its header.
AM_CONDITIONAL([NCCL], [test "$enable_runtime$enable_shared$cross_compiling" = yesyesno])

dnl Python only says where its packages go. `utrace run` needs the package even where there is none.
AM_PATH_PYTHON([3.9], [], [pythondir='${prefix}/lib/python3/site-packages'])

AC_CONFIG_HEADERS([config.h])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
