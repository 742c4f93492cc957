/* Prints the library's version, and its settings that choose a collective's algorithm, as lines of
   tab-separated fields. It needs no launcher, because it never calls MPI_Init. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { name_bytes = 256, description_bytes = 8192 };

static void print_field(const char* text) {
  putchar('\t');
  for (; *text != '\0'; text++) putchar(*text == '\n' ? '|' : *text == '\t' ? ' ' : *text);
}

static void print_choices(MPI_T_enum choices) {
  char name[name_bytes];
  int length = name_bytes;
  int count = 0;
  if (choices == MPI_T_ENUM_NULL ||
      MPI_T_enum_get_info(choices, &count, name, &length) != MPI_SUCCESS)
    return;
  for (int k = 0; k < count; k++) {
    int value = 0;
    length = name_bytes;
    if (MPI_T_enum_get_item(choices, k, &value, name, &length) == MPI_SUCCESS)
      printf("\t%d=%s", value, name);
  }
}

int mpirepro_describe(void) {
  static char version[MPI_MAX_LIBRARY_VERSION_STRING];
  static char description[description_bytes];
  int length = 0;
  int provided = 0;
  int count = 0;
  MPI_Get_library_version(version, &length);
  printf("version");
  print_field(version);
  printf("\n");
  fflush(stdout);
  if (MPI_T_init_thread(MPI_THREAD_SINGLE, &provided) != MPI_SUCCESS) return 0;
  MPI_T_cvar_get_num(&count);
  for (int k = 0; k < count; k++) {
    char name[name_bytes];
    int name_length = name_bytes;
    int verbosity = 0;
    int binding = 0;
    int scope = 0;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_T_enum choices = MPI_T_ENUM_NULL;
    length = description_bytes;
    /* Open MPI leaves invalid indices behind when it unloads a component. */
    if (MPI_T_cvar_get_info(k, name, &name_length, &verbosity, &type, &choices, description,
                            &length, &binding, &scope) != MPI_SUCCESS)
      continue;
    if (strstr(name, "_algorithm") == NULL && strstr(name, "_ALGORITHM") == NULL) continue;
    printf("setting");
    print_field(name);
    print_field(description);
    print_choices(choices);
    printf("\n");
  }
  fflush(stdout);
  return 0;
}
