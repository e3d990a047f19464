dnl Sets MPI_CFLAGS, MPI_LIBS, MPI_SONAME and the conditional MPI, for runtime/adapters/mpi. That is a shared
dnl library whose header the utrace just built must generate, so a cross build leaves it out.
AC_DEFUN([UTRACE_CHECK_MPI], [
    AC_ARG_WITH([mpi],
        [AS_HELP_STRING([--without-mpi], [leave out libutrace-mpi.so, which is built if pkg-config finds MPI])],
        [], [with_mpi=check])
    have_mpi=no
    AS_IF([test "$with_mpi" != no && test "$enable_runtime$enable_shared$cross_compiling" = yesyesno], [
        for utrace_mpi_package in mpi-c ompi-c mpich; do
            PKG_CHECK_EXISTS([$utrace_mpi_package], [break])
        done
        PKG_CHECK_MODULES([MPI], [$utrace_mpi_package], [have_mpi=yes], [:])
    ])
    dnl The adapter records only in a process that has loaded this very library.
    AS_IF([test "$have_mpi" = yes], [
        utrace_libs=$LIBS
        LIBS="$MPI_LIBS $LIBS"
        AC_LINK_IFELSE([AC_LANG_CALL([], [PMPI_Init])],
            [MPI_SONAME=$($OBJDUMP -p conftest$EXEEXT | $SED -n 's/^ *NEEDED  *\(libmpi.*\)/\1/p' | $SED 1q)])
        LIBS=$utrace_libs
        AS_IF([test -z "$MPI_SONAME"], [have_mpi=no])
    ])
    AC_SUBST([MPI_SONAME])
    AS_IF([test "$with_mpi" = yes && test "$have_mpi" = no], [AC_MSG_ERROR(
        [--with-mpi needs MPI (Debian: libopenmpi-dev), the runtime, shared libraries and a native build])])
    AM_CONDITIONAL([MPI], [test "$have_mpi" = yes])
])
