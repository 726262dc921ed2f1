#pragma once

#include "store/read_only_query.h"

// Each runs the query and prints its rows as they come, so that memory does not follow their
// number.
namespace stepscope {

void print_query_table(ReadOnlyQuery& query);
void print_query_csv(ReadOnlyQuery& query);
void print_query_json(ReadOnlyQuery& query);

}  // namespace stepscope
