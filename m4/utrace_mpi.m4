dnl Sets MPI_CFLAGS, MPI_LIBS and the conditional MPI, for the sample in samples/mpi. That is a shared library
dnl whose header the utrace just built must generate, so a cross build leaves it out.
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
    AS_IF([test "$with_mpi" = yes && test "$have_mpi" = no], [AC_MSG_ERROR(
        [--with-mpi needs MPI (Debian: libopenmpi-dev), the runtime, shared libraries and a native build])])
    AM_CONDITIONAL([MPI], [test "$have_mpi" = yes])
])
