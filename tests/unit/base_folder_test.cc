#include <gmock/gmock.h>
#include <unistd.h>

#include "base/logging.h"
#include "base/posix_folder.h"
#include "base/whole_file.h"
#include "support/results.h"
#include "support/sim_disk.h"
#include "support/temp_folder.h"

namespace escrow::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;

std::string contents(File& file) {
  std::string bytes(must(file.size()) + 10, '?');
  bytes.resize(must(file.read(0, bytes)));
  return bytes;
}

// The real disk and the simulated one pass the same tests, so what holds on one holds on the other.
class AnyFolder : public ::testing::TestWithParam<std::string_view> {
 protected:
  Folder& folder() { return GetParam() == "real" ? *real_ : simulated_.folder("data"); }

  std::shared_ptr<File> create(const std::string& name, std::string_view bytes) {
    std::shared_ptr<File> file = must(folder().open(name, OpenMode::kWrite));
    must(file->write(0, bytes));
    return file;
  }

 private:
  TempFolder temp_;
  std::unique_ptr<Folder> real_ = must(open_posix_folder(temp_.path()));
  SimDisk simulated_;
};

TEST_P(AnyFolder, ReopeningKeepsTheContents) {
  must(create("a", "hello")->sync());
  must(folder().sync());
  EXPECT_EQ(contents(*must(folder().open("a", OpenMode::kWrite))), "hello");
  const auto reader = must(folder().open("a", OpenMode::kRead));
  EXPECT_EQ(contents(*reader), "hello");
  EXPECT_THAT(reader->write(0, "x"), Fails(Fault::kIo, folder().path_of("a")));
}

TEST_P(AnyFolder, AMissingFileIsNamed) {
  EXPECT_THAT(folder().open("a", OpenMode::kRead), Fails(Fault::kNotFound, folder().path_of("a")));
  EXPECT_THAT(folder().rename("a", "b"), Fails(Fault::kNotFound, folder().path_of("a")));
  EXPECT_THAT(folder().remove("a"), Succeeds());
}

TEST_P(AnyFolder, WritesMorePiecesThanOneSystemCallTakes) {
  std::vector<std::string_view> pieces;
  std::string expected(3, '\0');
  for (std::size_t i = 0; i < 3000; ++i) {
    expected += pieces.emplace_back(std::string_view("abcdefg").substr(i % 8));
  }
  const auto file = create("a", "");
  must(file->write(3, pieces));
  EXPECT_EQ(contents(*file), expected);
}

TEST_P(AnyFolder, ReadsStopAtTheEnd) {
  const auto file = create("a", "hello");
  std::string bytes(4, '?');
  file->will_read(0, 100);
  EXPECT_EQ(must(file->read(3, bytes)), 2);
  EXPECT_EQ(bytes, "lo??");
  EXPECT_EQ(must(file->read(9, bytes)), 0);
  EXPECT_FALSE(file->read_cached(3, bytes));
}

TEST_P(AnyFolder, AllocateAddsZerosAndNeverShrinks) {
  const auto file = create("a", "hello");
  must(file->truncate(2));
  must(file->allocate(6));
  must(file->allocate(1));
  must(file->allocate(0));
  EXPECT_EQ(contents(*file), std::string("he\0\0\0\0", 6));
}

TEST_P(AnyFolder, OpenFilesOutliveTheirNames) {
  const auto removed = create("c", "removed");
  const auto replaced = create("b", "old");
  create("d", "new");
  create("a", "");
  must(folder().remove("c"));
  must(folder().rename("d", "b"));
  EXPECT_THAT(must(folder().list()), ElementsAre("a", "b"));
  EXPECT_EQ(contents(*removed), "removed");
  EXPECT_EQ(contents(*replaced), "old");
  EXPECT_EQ(contents(*must(folder().open("b", OpenMode::kRead))), "new");
}

TEST_P(AnyFolder, DirectAndBufferedHandlesSeeOneFile) {
  alignas(kPageSize) std::array<char, 2 * kPageSize> pages{};
  pages.fill('d');
  const auto direct = must(folder().open("a", OpenMode::kDirect));
  must(direct->write(0, std::string_view(pages.data(), kPageSize)));
  const auto buffered = must(folder().open("a", OpenMode::kWrite));
  must(buffered->write(kPageSize, "tail"));
  EXPECT_EQ(contents(*buffered), std::string(kPageSize, 'd') + "tail");
  EXPECT_EQ(must(direct->read(0, pages)), kPageSize + 4);
  EXPECT_EQ(pages[kPageSize], 't');
}

TEST_P(AnyFolder, AReplacedFileKeepsNothingOfAnEarlierDraft) {
  create("a", "old");
  create("a.new", "left by a crash, and longer");
  must(replace_file(folder(), "a", {"ne", "w"}));
  EXPECT_EQ(must(read_whole_file(folder(), "a")), "new");
  EXPECT_THAT(must(folder().list()), ElementsAre("a"));
}

TEST_P(AnyFolder, ReportsSpace) {
  const DiskSpace space = must(folder().space());
  EXPECT_GT(space.available, 0);
  EXPECT_LE(space.available, space.total);
}

INSTANTIATE_TEST_SUITE_P(Disks, AnyFolder, ::testing::Values("real", "simulated"));

TEST(PosixFolder, CreatesMissingParentsForThisUserOnly) {
  const TempFolder temp;
  must(must(open_posix_folder(temp.path_of("a/b/")))->open("file", OpenMode::kWrite));
  EXPECT_EQ(fs::status(temp.path_of("a")).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(temp.path_of("a/b")).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(temp.path_of("a/b/file")).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST(PosixFolder, RefusesAFileInPlaceOfAFolder) {
  const TempFolder temp;
  temp.write("file", "");
  EXPECT_THAT(open_posix_folder(temp.path_of("file")), Fails(Fault::kIo, "file: Not a directory"));
  EXPECT_THAT(open_posix_folder(temp.path_of("file/data")), Fails(Fault::kIo, "file/data: Not a directory"));
}

TEST(PosixFolder, AListingWaitsForADescriptor) {
  const TempFolder temp;
  temp.write("a", "");
  const auto folder = must(open_posix_folder(temp.path()));
  // The sanitizer needs descriptors when it first checks a type, so it meets those of the warning beforehand.
  say::redirect([](say::Level /*level*/, std::string_view /*line*/) { raise_descriptor_limit(); });
  say::warning("{}", list_posix_folder(temp.path_of("gone")).error().message);
  must(folder->list());

  const rlimit none{0, raise_descriptor_limit()};
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &none), 0);
  const auto names = folder->list();
  raise_descriptor_limit();
  say::redirect(nullptr);
  EXPECT_THAT(must(names), ElementsAre("a"));
}

TEST(PosixFolderDeathTest, RefusesAnUnwritableFolder) {
  const TempFolder temp;
  fs::permissions(temp.path(), static_cast<fs::perms>(0555));
  // Root may write anywhere, so a child process gives that up first.
  const auto open_as_ordinary_user = [&] {
    constexpr uid_t kNobody = 65534;
    ESCROW_CHECK(::getuid() != 0 || ::setuid(kNobody) == 0);
    fmt::print(stderr, "{}", open_posix_folder(temp.path()).error().message);
    std::_Exit(0);
  };
  EXPECT_EXIT(open_as_ordinary_user(), ::testing::ExitedWithCode(0), "cannot write to the folder .*Permission denied");
}

TEST(FolderLock, NamesItsHolderUntilReleased) {
  const TempFolder temp;
  temp.write("lock", "99999999999");
  {
    const FolderLock lock = must(FolderLock::take(temp.path()));
    EXPECT_THAT(
        FolderLock::take(temp.path()),
        Fails(Fault::kConflict, fmt::format("{} is in use by another process (pid {})", temp.path(), getpid())));
  }
  EXPECT_THAT(FolderLock::take(temp.path()), Succeeds());
}

}  // namespace
}  // namespace escrow::testing
