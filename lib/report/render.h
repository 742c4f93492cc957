// A diagnosis as text and as JSON.
#pragma once

#include "document/document.h"
#include "report/diagnosis.h"

namespace mpirepro {

Table comm_table(const Diagnosis& diagnosis);
/// The four hypotheses, and whatever else was found.
std::vector<const Section*> shown_sections(const Diagnosis& diagnosis);
/// "H3, a result does not follow from the inputs: 2".
std::string heading_of(const Section& section);

std::string as_text(const Diagnosis& diagnosis);
Document as_json(const Diagnosis& diagnosis);

}  // namespace mpirepro
