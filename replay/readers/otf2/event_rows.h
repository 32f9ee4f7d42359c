// What each kind of OTF2 record puts into its row of an EventTable.
#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "replay/readers/otf2/event_table.h"

namespace foretrace::otf2 {

// As libotf2 names them.
std::vector<std::string> event_names();

// Fills the stretch's rows, and returns their earliest timestamp.
OTF2_TimeStamp read_rows(Archive& archive, const EventTable::Known& known,
                         const EventTable::Stretch& stretch, EventColumns& columns,
                         const std::stop_token& stop);

}  // namespace foretrace::otf2
