/* Records a fatal MPI error before the library ends the job. */
#pragma once

/* After MPI_Init. */
__attribute__((visibility("hidden"))) void catch_fatal_errors(void);
