#include "schuss/report/html.h"

#include <fmt/core.h>

#include "schuss/base/text.h"

namespace schuss::report {
namespace {

constexpr std::string_view kStyle = R"(
body{font:16px/1.45 system-ui,sans-serif;color:#1c2128;background:#fff;max-width:1240px;margin:0 auto;padding:12px 16px 48px}
h1{font-size:1.5em;margin:.6em 0 .3em}h2{font-size:1.15em;margin:1.6em 0 .4em}
h1,p,li,figcaption{overflow-wrap:anywhere}p{margin:.4em 0;color:#444c56}
dl{display:grid;grid-template-columns:max-content 1fr;gap:3px 16px;margin:.8em 0}
dt{font-weight:600}dd{margin:0;overflow-wrap:anywhere}
.prominent{background:#f1f6fb;border-left:4px solid #0072b2;padding:10px 14px}
@media(max-width:520px){dl{display:block}dd{margin-bottom:.4em}}
.scroll{overflow-x:auto;margin:.8em 0}
table{border-collapse:collapse;font-size:.9em;font-variant-numeric:tabular-nums}
th,td{padding:4px 10px;text-align:right;white-space:nowrap;border-bottom:1px solid #e1e4e8}
th{border-color:#8c959f;white-space:normal;vertical-align:bottom}.name{text-align:left}
.plots{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(100%,380px),1fr));gap:16px 28px}
.plots.small{grid-template-columns:repeat(auto-fill,minmax(min(100%,290px),1fr))}
figure{margin:0}figcaption{font-weight:600;font-size:.95em}figure>svg{width:100%;height:auto;display:block}
.legend{list-style:none;display:flex;flex-wrap:wrap;gap:2px 18px;padding:0;margin:.6em 0 1em;font-size:.9em}
.legend.long{display:block;columns:340px;font-size:.8em}
.legend svg{margin-right:6px;vertical-align:middle}
.matrix td,.matrix th{padding:4px 7px;border:0;text-align:center}
.pictures{display:grid;grid-template-columns:repeat(auto-fill,minmax(96px,1fr));gap:12px}
.pictures img{width:100%;image-rendering:pixelated;display:block}.pictures figcaption{font-weight:400;font-size:.8em}
)";

}  // namespace

std::string escape(std::string_view text) {
  std::string safe;
  for (const char c : printable(text)) {
    if (std::string_view("&<>\"'").find(c) == std::string_view::npos) {
      safe += c;
    } else {
      safe += fmt::format("&#{};", static_cast<int>(c));
    }
  }
  return safe;
}

std::string heading(std::string_view text) { return fmt::format("<h2>{}</h2>\n", escape(text)); }

std::string paragraph(std::string_view text) { return fmt::format("<p>{}</p>\n", escape(text)); }

std::string definitions(const std::vector<std::pair<std::string, std::string>>& pairs,
                        bool prominent) {
  std::string html = prominent ? "<dl class=prominent>\n" : "<dl>\n";
  for (const auto& [term, text] : pairs) {
    html += fmt::format("<dt>{}<dd>{}\n", escape(term), escape(text));
  }
  return html + "</dl>\n";
}

std::string page(std::string_view title, std::string_view body) {
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
      "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
      "<title>{0}</title>\n<style>{1}</style>\n<h1>{0}</h1>\n{2}</html>\n",
      escape(title), kStyle, body);
}

}  // namespace schuss::report
