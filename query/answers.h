#pragma once

#include "query/parameters.h"

// The routes of each feature. Private to this folder.

namespace fabscope::query {

std::vector<Route> cabling_routes();
std::vector<Route> diff_routes();
std::vector<Route> event_routes();
std::vector<Route> forget_routes();
std::vector<Route> group_routes();
std::vector<Route> incident_routes();
std::vector<Route> job_routes();
std::vector<Route> kept_report_routes();
std::vector<Route> list_routes();
std::vector<Route> map_routes();
std::vector<Route> record_routes();
std::vector<Route> report_routes();
std::vector<Route> settings_routes();
std::vector<Route> show_routes();
std::vector<Route> silence_routes();
std::vector<Route> slurm_routes();
std::vector<Route> traffic_routes();
std::vector<Route> triage_routes();
std::vector<Route> watch_routes();

}  // namespace fabscope::query
