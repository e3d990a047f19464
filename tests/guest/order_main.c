int drive(const char *scenario);

int main(int argc, char **argv)
{
    return argc == 2 ? drive(argv[1]) : 2;
}
