// Moves a point through a chain of joints.
#include <Eigen/Dense>

#include <vector>

extern "C" double value() {
    const std::vector<double> angles{0.1, 0.7, EDIT};
    Eigen::Isometry3d pose = Eigen::Isometry3d::Identity();
    for (const double angle : angles) {
        pose = pose * Eigen::AngleAxisd(angle, Eigen::Vector3d::UnitZ()) * Eigen::Translation3d(1, 0, 0.5);
    }
    return (pose.inverse() * Eigen::Vector3d(1, 2, 3)).norm();
}
