# shellcheck shell=bash
# Sourced after common.sh by a test that starts Open MPI jobs.
need mpirun
[[ $(mpirun --version) == *"Open MPI) 4"* ]] || skip "the options below are those of Open MPI 4"

# Shared memory and loopback only, with all files in $WORK. hwloc would look for X displays.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 HWLOC_COMPONENTS=-gl,-opencl
export OMPI_MCA_plm=isolated OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
export OMPI_MCA_osc=sm OMPI_MCA_coll=basic,libnbc,self,tuned OMPI_MCA_btl_vader_single_copy_mechanism=none
export OMPI_MCA_orte_tmpdir_base=$WORK OMPI_MCA_btl_vader_backing_directory=$WORK
export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_odls_base_sigkill_timeout=0
