// Predicting live rows one at a time.

#include <array>
#include <utility>

#include "base/fail.h"
#include "base/strings.h"
#include "data/bad_row.h"
#include "data/parse/numbers.h"
#include "data/row_codec.h"
#include "features/categories/spellings.h"
#include "features/temporal/recent.h"
#include "pipeline/model/model_parts.h"
#include "pipeline/model/predictions.h"

namespace lamella {

struct State::Parts {
  std::shared_ptr<const ModelParts> model;
  std::vector<float> memory;
  std::optional<std::string> name;  // of its sequence, if the rows have given one
  Recent recent;
  std::vector<float> earlier;  // the memory before the last step, which a series may take again

  void RequireOwn(const Table& row) {
    const Column* column =
        row.Find(model->series ? model->series->sequence : model->sequences->column);
    if (column == nullptr || (model->series && model->series->sequence.empty())) return;
    const std::string given = Composed(Trim((*AsText(row, *column))[0]));
    if (!name) name = given;
    if (const std::vector<std::string> keys =
            KeysOf(std::array{*name, given}, model->habits.merge_spellings);
        keys[0] != keys[1]) {
      throw BadRow(row, 0, "this is of {}, and the state is of {}; keep a state for each",
                   Quoted(given), Quoted(*name));
    }
  }

  Predicted Step(Table row, ThreadPool& pool, EncodingWarnings& warnings) {
    RequireOwn(row);
    const bool is_new = !model->series || recent.Add(*model->series, row, warnings);
    model->RequireInputs(row.source());
    if (is_new) earlier = memory;
    memory = earlier;
    return model->Decode(model->Step(row, memory, pool, warnings), row, Rows::AllOf(row));
  }
};

Predictions Model::Step(const Table& rows, State& state) const {
  RefuseIf(!parts_->series && !parts_->sequences,
           "only a model of a series or of sequences has a state; predict takes any rows");
  RefuseIf(!members().empty(), "a joined model has no state; step its members");
  RefuseIf(state.parts_ && state.parts_->model != parts_, "this state is of another model");
  // It replaces the state only if all goes well.
  const auto next = std::make_shared<State::Parts>(
      state.parts_
          ? *state.parts_
          : State::Parts{
                parts_, std::vector<float>(parts_->Remembers()
                                               ? parts_->predictor->Require<Stateful>().StateWidth()
                                               : 0)});
  const Control alone{.threads = 1};
  ThreadPool pool(alone);
  EncodingWarnings warnings;
  Predicted predicted(parts_->targets.size());
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    AppendRows(predicted, next->Step(RowCodec::Slice(rows, {row, row + 1}), pool, warnings));
  }
  state.parts_ = next;
  return {std::move(predicted), warnings.Notes()};
}

}  // namespace lamella
