#include "mpi/job.hpp"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>

namespace perdure::testing {
namespace {

Words with_mpirun(int ranks, const Words& command) {
  Words words = {MPIRUN, "--oversubscribe",    "--bind-to", "none", "--timeout", "150",
                 "-n",   std::to_string(ranks)};
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

Words mpi_environment(const std::string& session) {
  return {"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
          // One host, with no ssh and no search for network cards.
          "OMPI_MCA_plm=isolated", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader",
          "OMPI_MCA_oob_tcp_if_include=lo", std::string("LD_PRELOAD=") + LOOPBACK,
          // There may be fewer processors than ranks.
          "OMPI_MCA_mpi_yield_when_idle=1", "OMPI_MCA_odls_base_sigkill_timeout=0", "TMPDIR=" + session,
          "OMPI_MCA_btl_vader_backing_directory=" + session, "OMPI_MCA_osc_rdma_backing_directory=" + session,
          "OMPI_MCA_osc_sm_backing_directory=" + session};
}

bool is_child_of(pid_t parent, const std::filesystem::path& process) {
  return text_of(process / "status").find("\nPPid:\t" + std::to_string(parent) + "\n") != std::string::npos;
}

/// Unlike a process id, each of these can never come to name another process.
std::vector<Descriptor> children_of(pid_t parent) {
  std::vector<Descriptor> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    pid_t id = 0;
    if (!(std::istringstream(entry.path().filename()) >> id) || !is_child_of(parent, entry)) continue;
    Descriptor child([&] { return static_cast<int>(::syscall(SYS_pidfd_open, id, 0)); });
    if (child && is_child_of(parent, entry)) children.push_back(std::move(child));
  }
  return children;
}

}  // namespace

Job::Job(int ranks, const Words& command, const std::filesystem::path& directory)
    : mpirun_(with_mpirun(ranks, command),
              {.directory = directory, .environment = mpi_environment(session_.path())}) {
  // After a rank's death mpirun may exit before the others, which then still hold their locks.
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
}

Job::~Job() {
  if (mpirun_.id() < 0) return;
  // So that it starts no more ranks.
  mpirun_.send_signal(SIGSTOP);
  kill(0, SIZE_MAX);
  mpirun_.send_signal(SIGKILL);
  wait();
}

void Job::kill(std::size_t first, std::size_t count) const {
  const std::vector<Descriptor> ranks = children_of(mpirun_.id());
  for (std::size_t at = 0; at < std::min(count, ranks.size()); ++at) {
    ::syscall(SYS_pidfd_send_signal, ranks[(first + at) % ranks.size()].get(), SIGKILL, nullptr, 0);
  }
}

ProcessResult Job::wait() {
  ProcessResult result = mpirun_.wait();
  while (::wait(nullptr) > 0) continue;
  return result;
}

std::string text_of(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

}  // namespace perdure::testing
