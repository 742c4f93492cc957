/* The library through MPI_T: its settings, and changing one. The description is lines of
   tab-separated fields, and needs no launcher, because it never calls MPI_Init. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#include "binding.h"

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

static int read_setting(int index, MPI_T_cvar_handle* handle, int* value) {
  int count = 0;
  return MPI_T_cvar_handle_alloc(index, NULL, handle, &count) == MPI_SUCCESS && count == 1 &&
         MPI_T_cvar_read(*handle, value) == MPI_SUCCESS;
}

int mpirepro_swap_setting(const char* name, int* value) {
  static int ready;
  const int wanted = *value;
  int index = 0;
  int status = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  ready = ready || MPI_T_init_thread(MPI_THREAD_SINGLE, &status) == MPI_SUCCESS;
  if (!ready || MPI_T_cvar_get_index(name, &index) != MPI_SUCCESS ||
      !read_setting(index, &handle, value))
    return 1;
  status = MPI_T_cvar_write(handle, &wanted);
  MPI_T_cvar_handle_free(&handle);
  return status;
}

static int is_of_interest(const char* name) {
  const char* const parts[] = {"_algorithm", "_ALGORITHM",          "_major_version",
                               "_priority",  "_DEVICE_COLLECTIVES", "_NOLOCAL"};
  for (size_t k = 0; k < sizeof parts / sizeof *parts; k++) {
    if (strstr(name, parts[k]) != NULL) return 1;
  }
  return 0;
}

/* Which of a framework's components the user or the site has chosen. */
static void print_selection(int index, const char* name) {
  static char text[description_bytes];
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  int count = 0;
  if (MPI_T_cvar_handle_alloc(index, NULL, &handle, &count) == MPI_SUCCESS &&
      count <= description_bytes && MPI_T_cvar_read(handle, text) == MPI_SUCCESS)
    printf("selection\t%s\t=%s\n", name, text);
}

int mpirepro_describe(int has_persistent) {
  static char version[MPI_MAX_LIBRARY_VERSION_STRING];
  static char description[description_bytes];
  int length = 0;
  int provided = 0;
  int count = 0;
  MPI_Get_library_version(version, &length);
  printf("version");
  print_field(version);
  printf("\npersistent\t%d\n", has_persistent);
  fflush(stdout);
  if (MPI_T_init_thread(MPI_THREAD_SINGLE, &provided) != MPI_SUCCESS) return 0;
  MPI_T_cvar_get_num(&count);
  for (int k = 0; k < count; k++) {
    char name[name_bytes];
    int name_length = name_bytes;
    int verbosity = 0;
    int binding = 0;
    int scope = 0;
    int value = 0;
    MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_T_enum choices = MPI_T_ENUM_NULL;
    length = description_bytes;
    /* Open MPI leaves invalid indices behind when it unloads a component. */
    if (MPI_T_cvar_get_info(k, name, &name_length, &verbosity, &type, &choices, description,
                            &length, &binding, &scope) != MPI_SUCCESS)
      continue;
    if (type == MPI_CHAR && (strcmp(name, "pml") == 0 || strcmp(name, "btl") == 0))
      print_selection(k, name);
    if (!is_of_interest(name)) continue;
    printf("setting");
    print_field(name);
    if (type == MPI_INT && read_setting(k, &handle, &value)) {
      printf("\t%d\t%d", value, MPI_T_cvar_write(handle, &value) == MPI_SUCCESS);
    } else {
      printf("\t-1\t0");
    }
    print_field(description);
    print_choices(choices);
    printf("\n");
  }
  fflush(stdout);
  return 0;
}
