#pragma once

#include "api/fabric.h"

// Sections of plain text, worded by the server. The page and a saved file only lay them out.

namespace fabscope::api {

struct DocumentCell {
  std::string text;
  TextOrOmitted link;      // the id of the one that it names
  TextOrOmitted incident;  // the same
  Omitted<Status> status;  // if it is one
};
DESCRIBE(DocumentCell, (), (text, link, incident, status))

struct DocumentBar {
  std::string label;
  double height = 0;   // as a share of the plot's highest
  std::string figure;  // to stand above it; empty if it has no height
  std::string text;    // all that is known of it
  bool is_partial = false;
};
DESCRIBE(DocumentBar, (), (label, height, figure, text, is_partial))

struct DocumentPlot {
  std::string title;
  std::vector<DocumentBar> bars;
  std::string end;  // the label of where the last bar ends
};
DESCRIBE(DocumentPlot, (), (title, bars, end))

struct DocumentSection {
  std::string heading;
  Names columns;
  std::vector<std::vector<DocumentCell>> rows;
  Names remarks;
  std::vector<DocumentPlot> plots;
};
DESCRIBE(DocumentSection, (), (heading, columns, rows, remarks, plots))

struct Document : Period {
  std::string title;
  Names lead;
  std::vector<DocumentSection> sections;
};
DESCRIBE(Document, (Period), (title, lead, sections))

}  // namespace fabscope::api
