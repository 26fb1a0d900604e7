// Most changes to single bytes only break a schema's JSON. libFuzzer also gets these, which move
// whole values and members between two texts, and so reach the rules behind the syntax.
#include <random>
#include <string>
#include <vector>

namespace {

struct Piece {
  size_t begin, end;
};

/// The strings, and the arrays and objects, of a text that need not be valid.
std::vector<Piece> pieces_of(std::string_view text) {
  std::vector<Piece> pieces;
  std::vector<size_t> open;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') {
      const size_t close = text.find('"', at + 1);
      if (close == std::string_view::npos) break;
      pieces.push_back({at, close + 1});
      at = close;
    } else if (text[at] == '[' || text[at] == '{') {
      open.push_back(at);
    } else if ((text[at] == ']' || text[at] == '}') && !open.empty()) {
      pieces.push_back({open.back(), at + 1});
      open.pop_back();
    }
  }
  return pieces;
}

bool is_key(std::string_view text, Piece piece) { return text.substr(piece.end).starts_with(':'); }

/// A key with its value and a comma.
std::string member_at(std::string_view text, Piece key, const std::vector<Piece>& pieces) {
  size_t end = text.find_first_of(",}", key.end);
  for (const Piece& piece : pieces) {
    if (piece.begin == key.end + 1) end = piece.end;
  }
  return std::string(text.substr(key.begin, end - key.begin)) + ',';
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomCrossOver(const char* first, size_t first_size,
                                            const char* second, size_t second_size, char* result,
                                            size_t room, unsigned seed) {
  std::string text(first, first_size);
  const std::string_view donor(second, second_size);
  const std::vector<Piece> places = pieces_of(text), gifts = pieces_of(donor);
  if (places.empty() || gifts.empty()) return 0;
  std::minstd_rand random(seed);
  const Piece place = places[random() % places.size()];
  Piece gift{};
  for (int tries = 0; tries < 20; ++tries) {
    gift = gifts[random() % gifts.size()];
    if (donor[gift.begin] == text[place.begin] && is_key(donor, gift) == is_key(text, place)) break;
  }
  if (!is_key(text, place)) {
    text.replace(place.begin, place.end - place.begin, donor, gift.begin, gift.end - gift.begin);
  } else if (random() % 2 == 0) {
    text.insert(place.begin, member_at(donor, gift, gifts));
  } else {
    text.erase(place.begin, member_at(text, place, places).size());
  }
  return text.copy(result, room);
}
