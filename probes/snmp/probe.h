#pragma once

#include <functional>
#include <string>

#include "probes/probe.h"
#include "probes/snmp/options.h"

namespace fabscope::snmp {

// Gives the secret in a file, or nothing for no path. Throws Error.
using SecretReader = std::function<std::string(const std::string& path)>;

// It sends nothing and reads no file until it collects.
Probe make_probe(Options options, SecretReader read_secret);

}  // namespace fabscope::snmp
