// Runs aclnn operators: descriptors, both phases, the workspace and the clean-up.
#pragma once

#include <string_view>
#include <vector>

#include "slices.hpp"

namespace opdock::ascend {

/// Queues operators on one stream, whose device must be current. A subclass says where symbols and
/// memory come from, and what to throw.
class Launcher {
 public:
  explicit Launcher(void* stream) : stream_(stream) {}
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;

  /// `arguments` are those of the operator's first phase, less the last two.
  template <class... Arguments>
  [[gnu::noinline]] void run(const char* name, const Arguments&... arguments) {
    Descriptors held(*this);
    run_phases(name, held.describe(arguments)...);
  }

  /// As `run`, for tensors of any rank, when each result depends on one element of each input.
  template <class... Arguments>
  [[gnu::noinline]] void elementwise(const char* name, Arguments... arguments) {
    static_assert(!(std::is_same_v<Arguments, std::vector<Tensor>> || ...),
                  "elementwise takes no list of tensors: use run");
    Tensor* const tensors[] = {as_tensor(arguments)...};
    Slices slices({tensors, sizeof...(Arguments)});
    while (slices.next()) run(name, arguments...);
  }

  /// Uninitialised and row-major.
  [[gnu::noinline]] Tensor temporary(DataType dtype, Span<std::int64_t> shape) {
    Tensor tensor(nullptr, dtype, shape);
    if (tensor.size() > 0) tensor.data = allocate(tensor.size() * size_of(dtype));
    return tensor;
  }

  /// Waits for the queued work, then copies device memory to the host.
  void download(void* to, const void* from, std::size_t bytes) {
    acl::Status status = find<acl::SynchronizeStream>("aclrtSynchronizeStream")(stream_);
    if (status != 0) report("aclrtSynchronizeStream", status);
    status =
        find<acl::Memcpy>("aclrtMemcpy")(to, bytes, from, bytes, acl::CopyKind::device_to_host);
    if (status != 0) report("aclrtMemcpy", status);
  }

 protected:
  ~Launcher() = default;

  /// Throws when there is no such function.
  virtual void* symbol(const char* name) = 0;

  /// Device memory that lasts as long as the launcher and its queued work.
  virtual void* allocate(std::int64_t bytes) = 0;

  /// Must throw.
  virtual void fail(OpdockStatus kind, const std::string& text) = 0;

 private:
  /// Turns each argument into what aclnn takes, and destroys that in the end.
  class Descriptors {
   public:
    explicit Descriptors(Launcher& launcher) : launcher_(launcher) {}
    Descriptors(const Descriptors&) = delete;
    Descriptors& operator=(const Descriptors&) = delete;

    [[gnu::noinline]] ~Descriptors() {
      for (const Held& held : held_) held.destroy(held.descriptor);
    }

    [[gnu::noinline]] aclTensor* describe(const Tensor& given) {
      if (!given.present) return nullptr;
      // Several operators refuse rank 0, and all take [1] in its place.
      const std::int64_t one = 1;
      const Tensor dense(given.data, given.dtype, given.rank > 0 ? given.shape() : Span(&one, 1));
      Tensor view = dense;
      // aclnn wants aligned data, so the rest of the way to the first element is an offset.
      const auto address = reinterpret_cast<std::uintptr_t>(given.data);
      const auto offset = std::int64_t(address % acl::data_alignment) / size_of(given.dtype);
      view.advance(-offset);
      std::int64_t extent = offset + 1;
      bool is_whole = offset == 0;
      for (int axis = 0; axis < given.rank; ++axis) {
        if (given.dims[axis] > 1) view.strides[axis] = given.strides[axis];
        extent += (view.dims[axis] - 1) * view.strides[axis];
        is_whole &= view.strides[axis] == dense.strides[axis];
      }
      const Span storage = is_whole || view.size() == 0 ? view.shape() : Span(&extent, 1);
      return create<acl::CreateTensor>("aclCreateTensor", "aclDestroyTensor", view.dims, view.rank,
                                       view.dtype, view.strides, offset, acl::Format::nd,
                                       storage.data(), storage.size(), view.data);
    }

    aclTensorList* describe(const std::vector<Tensor>& tensors) {
      if (tensors.empty()) return nullptr;
      const auto first = static_cast<std::ptrdiff_t>(held_.size());
      std::vector<const aclTensor*> members;
      members.reserve(tensors.size());
      for (const Tensor& tensor : tensors) members.push_back(describe(tensor));
      aclTensorList* list = create<acl::CreateTensorList>(
          "aclCreateTensorList", "aclDestroyTensorList", members.data(), members.size());
      held_.erase(held_.begin() + first, held_.end() - 1);  // the list owns its members
      return list;
    }

    aclScalar* describe(Scalar scalar) {
      return create<acl::CreateScalar>("aclCreateScalar", "aclDestroyScalar", &scalar.bits,
                                       scalar.dtype);
    }

    aclIntArray* describe(Span<std::int64_t> values) {
      return create<acl::CreateIntArray>("aclCreateIntArray", "aclDestroyIntArray", values.data(),
                                         values.size());
    }

    aclFloatArray* describe(Span<double> values) {
      const std::vector<float> narrowed(values.begin(), values.end());
      return create<acl::CreateFloatArray>("aclCreateFloatArray", "aclDestroyFloatArray",
                                           narrowed.data(), narrowed.size());
    }

    char* describe(std::string_view text) {
      std::vector<char>& copy = texts_.emplace_back(text.begin(), text.end());
      copy.push_back('\0');
      return copy.data();
    }

    /// An integer travels as int64_t, which also serves a narrower parameter: the calling
    /// conventions give each its own 64-bit register or stack slot.
    template <class T, class = std::enable_if_t<std::is_arithmetic_v<T> || std::is_enum_v<T>>>
    static auto describe(T value) {
      constexpr bool widens = std::is_integral_v<T> && !std::is_same_v<T, bool>;
      return static_cast<std::conditional_t<widens, std::int64_t, T>>(value);
    }

   private:
    struct Held {
      acl::Destroy<void>* destroy;
      const void* descriptor;
    };

    template <class Create, class... Parameters>
    std::invoke_result_t<Create*, Parameters...> create(const char* creator, const char* destroyer,
                                                        Parameters... parameters) {
      auto* destroy = launcher_.find<acl::Destroy<void>>(destroyer);
      auto* descriptor = launcher_.find<Create>(creator)(parameters...);
      if (descriptor == nullptr) launcher_.report(creator, 0);
      held_.push_back({destroy, descriptor});
      return descriptor;
    }

    Launcher& launcher_;
    std::vector<Held> held_;
    std::vector<std::vector<char>> texts_;
  };

  static Tensor* as_tensor(Tensor& tensor) { return &tensor; }
  template <class Other>
  static Tensor* as_tensor(Other& /*other*/) {
    return nullptr;
  }

  template <class Function>
  Function* find(const char* name) {
    return reinterpret_cast<Function*>(symbol(name));
  }

  [[gnu::cold, gnu::noinline]] void report(const std::string& function, acl::Status status) {
    const char* recent = find<acl::GetRecentErrMsg>("aclGetRecentErrMsg")();
    fail(acl::kind_of(status), acl::failure_text(function, status, recent));
  }

  template <class... Parameters>
  void run_phases(const char* name, Parameters... parameters) {
    auto* second_phase = find<acl::SecondPhase>(name);
    const std::string first_name = std::string(name) + "GetWorkspaceSize";
    std::uint64_t size = 0;
    aclOpExecutor* executor = nullptr;
    const acl::Status status =
        find<acl::FirstPhase<Parameters...>>(first_name.c_str())(parameters..., &size, &executor);
    if (status != 0) report(first_name, status);
    launch(name, second_phase, size, executor);
  }

  [[gnu::noinline]] void launch(const char* name, acl::SecondPhase* second_phase,
                                std::uint64_t size, aclOpExecutor* executor) {
    // Operators on one stream run in turn, so they can share a workspace.
    if (size > workspace_size_) {
      try {
        workspace_ = allocate(static_cast<std::int64_t>(size));
      } catch (...) {
        find<acl::DestroyExecutor>("aclDestroyAclOpExecutor")(executor);
        throw;
      }
      workspace_size_ = size;
    }
    // This frees the executor, even when it fails.
    const acl::Status status =
        second_phase(size > 0 ? workspace_ : nullptr, size, executor, stream_);
    if (status != 0) report(name, status);
  }

  void* stream_;
  void* workspace_ = nullptr;
  std::uint64_t workspace_size_ = 0;
};

}  // namespace opdock::ascend
