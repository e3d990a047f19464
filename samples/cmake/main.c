void driver_run(const char *kernel);

int main(void)
{
    driver_run("gemm");
}
