#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "probes/ethernet/switches.h"
#include "probes/formats/files/formats.h"

namespace fabscope {

// An output that has been checked, and waits for the others of its host.
struct HostOutput {
  const Format* format = nullptr;
  Output output;
  std::string host;            // empty if the file does not say
  std::vector<Reading> alone;  // what it gives by itself
  std::string label;           // of its file
  bool is_member = false;      // of a folder or an archive
  bool is_named = false;       // by its own file, or by a dump
};

// All that one file holds.
struct Contents {
  std::vector<Reading> readings;  // of subnets, and snapshots
  std::vector<HostOutput> outputs;
  std::vector<ethernet::SwitchReading> switches;  // each waits for the others of its fabric
  std::vector<std::string> unread;                // what else was recognised
};

// Recognises each part by its content. Throws Error, with the line where there is one, also if nothing can be
// read. `host` is whose output it is taken for until the other files are known.
Contents read_contents(std::string_view text, const std::string& label, const std::string& host);

// Stands for a command that gave an error in place of its output, and makes the scan incomplete.
HostOutput failed_command(const std::string& said, const std::string& label, const std::string& host);

// The first few dozen, for a message.
std::string listed(const std::vector<std::string>& names);

// Reads outputs of one host, and files the snapshots under it.
std::vector<Reading> read_outputs(HostReader read, const Outputs& outputs, const Subject& subject);

}  // namespace fabscope
